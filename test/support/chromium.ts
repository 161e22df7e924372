import { createRequire } from 'node:module';
import { chromium } from 'playwright-core';

const QUIET = ['--disable-gpu', '--disable-quic', '--disable-background-networking', '--disable-component-update'];

/** Starts the Chromium that is on the PATH, or that CHROMIUM names. */
export function launchChromium() {
  const executablePath = process.env.CHROMIUM ?? createRequire(import.meta.url)('which').sync('chromium');
  return chromium.launch({ executablePath, args: QUIET });
}
