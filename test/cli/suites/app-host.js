// The page of a host for one view, on the official AppBridge. The test holds the MCP client, and gives it `callTool`.
/* global document, window */
import { AppBridge, PostMessageTransport } from '@modelcontextprotocol/ext-apps/app-bridge';

/** As strict as a host may be with what a view declares. */
function policyOf({ connectDomains = [], resourceDomains = [] } = {}) {
  const inline = ["'unsafe-inline'", ...resourceDomains].join(' ');
  return `default-src 'none'; script-src ${inline}; style-src ${inline}; connect-src ${connectDomains.join(' ') || "'none'"}`;
}

window.showView = async ({ name, view, theme }) => {
  const frame = document.body.appendChild(document.createElement('iframe'));
  frame.sandbox = 'allow-scripts';
  frame.style = 'display: block; width: 100%; border: 0';
  const bridge = new AppBridge(null, { name: 'host', version: '1' }, { serverTools: {} }, { hostContext: { theme } });
  window.bridge = bridge;
  bridge.oncalltool = (params) => window.callTool(params);
  bridge.addEventListener('sizechange', ({ height }) => (frame.style.height = `${height}px`));
  const greeted = new Promise((resolve) => bridge.addEventListener('initialized', resolve));
  await bridge.connect(new PostMessageTransport(frame.contentWindow, frame.contentWindow));
  const policy = `<meta http-equiv="Content-Security-Policy" content="${policyOf(view._meta.ui.csp)}">`;
  frame.srcdoc = view.text.replace('<head>', `<head>${policy}`);
  await greeted;
  await bridge.sendToolInput({ arguments: {} });
  await bridge.sendToolResult(await window.callTool({ name }));
};
