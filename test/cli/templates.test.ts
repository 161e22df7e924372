// The tests that a new project starts with.
import '../../src/cli/templates/agent/app.test.js';
import '../../src/cli/templates/proxy/app.test.js';
import '../../src/cli/templates/server/app.test.js';
