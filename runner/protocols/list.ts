// One line for each protocol that busload measures. CONTRIBUTING.md says how to add one.
export { ddp } from './ddp/index.ts';
export { graphql } from './graphql/index.ts';
export { http } from './http/index.ts';
export { socketio } from './socketio/index.ts';
export { sse } from './sse/index.ts';
export { websocket } from './websocket/index.ts';
