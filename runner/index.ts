export { defineConfig, type Config, type LoadConfig, type ScenarioConfig } from './config/types.ts';
export { journey, type Journey, type JourneyTools } from './journey/api.ts';
export { DdpError } from './journey/ddp.ts';
export { ddpJourney, type ProtocolOptions, type ProtocolTools } from './journey/protocol.ts';
export { expect } from './journey/expect.ts';
export type {
  Answer,
  AnswerOptions,
  Answered,
  Answers,
  Hit,
  Person,
  Question,
  SurveyOptions,
} from './journey/person.ts';
export type { CompareConfig } from './config/compare.ts';
export type { Comparison, Measure } from './model/comparison.ts';
export type { Cell, Study } from './model/study.ts';
export { UsageError } from './model/errors.ts';
export type { Summary, Timing } from './model/summary.ts';
export { run } from './run.ts';
