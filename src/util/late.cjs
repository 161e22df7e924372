// Libraries that load when they are first needed, so that servers which never need them start sooner. This is CommonJS
// since a `require` of a fixed name is the one synchronous late import that bundlers and all runtimes can follow.
exports.classTransformer = () => require('class-transformer');
exports.isStringRule = () => require('class-validator').IsString;
exports.validatorStorage = () => require('class-validator/cjs/metadata/MetadataStorage.js');
exports.validatorUtils = () => require('class-validator/cjs/validation/ValidationUtils.js');
exports.validatorExecutor = () => require('class-validator/cjs/validation/ValidationExecutor.js');
exports.ajv07 = () => require('ajv');
exports.ajv2020 = () => require('ajv/dist/2020.js');
exports.ajvFormats = () => require('ajv-formats');
exports.acpSchemaV1 = () => require('@agentclientprotocol/sdk/schema/v1/schema.unstable.json');
exports.acpSchemaV2 = () => require('@agentclientprotocol/sdk/schema/v2/schema.unstable.json');

// Only CommonJS can tell these in every bundle. A bundler leaves them unset, or gives a cache of its own.
exports.installedAt = module.filename;
exports.moduleCache = () => require.cache;
