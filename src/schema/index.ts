export { Describe, Nullable } from './annotations.js';
export { schemaOf } from './class-plan.js';
export { compileInput, compileOutput } from './compile.js';
export { isDescribable } from './lineage.js';
export { OmitType, PartialType, PickType } from './mapped-types.js';
export type { Plan, PlanOptions, Services } from './plan.js';
