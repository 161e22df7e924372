// How to start each agent so that it talks only to the mock model at `url`.
// `files` are written under the fresh HOME; `env` is added to PATH and HOME. A `native` agent is no Node script.
const noMetadata = { AWS_EC2_METADATA_DISABLED: 'true', METADATA_SERVER_DETECTION: 'none' };

const codexFeaturesOff = [
  'api_key_cyber_access_programs',
  'api_key_model_discovery',
  'apps',
  'browser_use',
  'browser_use_external',
  'computer_use',
  'daemon_auto_start',
  'image_generation',
  'in_app_updates',
  'plugin_sharing',
  'plugins',
  'remote_plugin',
  'shell_snapshot',
  'skill_mcp_dependency_install',
  'system_proxy_fallback',
  'tool_suggest',
  'unbounded_connection_retries',
  'workspace_dependencies',
];

export const agents = {
  codex: (url) => ({
    args: ['@agentclientprotocol/codex-acp/dist/index.js'],
    files: {
      '.codex/config.toml': `
model = "mock-model"
model_provider = "mock"
chatgpt_base_url = "${url}/unused"
check_for_update_on_startup = false
cli_auth_credentials_store = "file"
mcp_oauth_credentials_store = "file"
web_search = "disabled"
analytics.enabled = false
feedback.enabled = false
otel = { exporter = "none", metrics_exporter = "none", trace_exporter = "none" }
[model_providers.mock]
name = "mock"
base_url = "${url}/v1"
wire_api = "responses"
env_key = "MOCK_API_KEY"
[features]
${codexFeaturesOff.map((name) => `${name} = false`).join('\n')}
`,
    },
    env: { ...noMetadata, MOCK_API_KEY: 'dummy-key', NO_BROWSER: '1', INITIAL_AGENT_MODE: 'read-only' },
  }),

  gemini: (url) => ({
    args: ['@google/gemini-cli/bundle/gemini.js', '--acp', '--model', 'gemini-2.5-flash'],
    files: {
      '.gemini/settings.json': JSON.stringify({
        general: { enableAutoUpdate: false, enableAutoUpdateNotification: false },
        privacy: { usageStatisticsEnabled: false },
        telemetry: { enabled: false },
        tools: { useRipgrep: false },
        security: { auth: { selectedType: 'gemini-api-key' } },
      }),
    },
    env: {
      ...noMetadata,
      GOOGLE_GEMINI_BASE_URL: url,
      GEMINI_API_KEY: 'dummy-key',
      GEMINI_CLI_NO_RELAUNCH: 'true',
      GEMINI_CLI_TRUST_WORKSPACE: 'true',
    },
  }),

  opencode: (url) => ({
    native: true,
    args: [`opencode-linux-${process.arch}/bin/opencode`, 'acp'],
    files: {
      '.config/opencode/opencode.json': JSON.stringify({
        autoupdate: false,
        share: 'disabled',
        model: 'mock/mock-model',
        enabled_providers: ['mock'],
        provider: {
          mock: {
            npm: '@ai-sdk/openai-compatible',
            options: { baseURL: `${url}/v1`, apiKey: 'dummy-key' },
            models: { 'mock-model': { limit: { context: 100000, output: 4000 } } },
          },
        },
      }),
    },
    env: {
      ...noMetadata,
      OPENCODE_DISABLE_AUTOUPDATE: '1',
      OPENCODE_DISABLE_MODELS_FETCH: '1',
      OPENCODE_DISABLE_DEFAULT_PLUGINS: '1',
      OPENCODE_DISABLE_LSP_DOWNLOAD: '1',
      npm_config_offline: 'true',
    },
  }),

  kimi: (url) => ({
    args: ['@moonshot-ai/kimi-code/dist/main.mjs', 'acp'],
    files: {},
    env: {
      ...noMetadata,
      KIMI_CODE_NO_AUTO_UPDATE: '1',
      KIMI_DISABLE_TELEMETRY: '1',
      KIMI_MODEL_NAME: 'mock-model',
      KIMI_MODEL_PROVIDER_TYPE: 'openai',
      KIMI_MODEL_BASE_URL: `${url}/v1`,
      KIMI_MODEL_API_KEY: 'dummy-key',
    },
  }),

  qwen: (url) => ({
    args: ['@qwen-code/qwen-code/cli-entry.js', '--acp'],
    files: {
      '.qwen/settings.json': JSON.stringify({
        general: { enableAutoUpdate: false },
        privacy: { usageStatisticsEnabled: false },
        telemetry: { enabled: false },
        security: { auth: { selectedType: 'openai' } },
        // In its automatic mode it asks the model to approve each call, which a scripted one cannot do.
        tools: { toolSearch: { enabled: false }, approvalMode: 'default' },
      }),
    },
    // Without the last of these, its first prompt races the discovery of its tools.
    env: {
      ...noMetadata,
      OPENAI_BASE_URL: `${url}/v1`,
      OPENAI_API_KEY: 'dummy-key',
      OPENAI_MODEL: 'mock-model',
      QWEN_CODE_LEGACY_MCP_BLOCKING: '1',
    },
  }),
};
