import { syncBuiltinESMExports } from 'node:module';
import { scopes } from '../api/scope.ts';
import { Visit } from './visit.ts';

/** Ends the worker, whatever has become of `process.exit`. */
export const exit = process.exit.bind(process);

/** Makes `process.exit` end only the visit that calls it, as failed, whether or not its code catches the error. */
export function confineExit(): void {
  process.exit = (code) => {
    const error = new Error(`process.exit(${code ?? ''}) was called; to end a visit, return or throw`);
    const visit = scopes.getStore()?.visit;
    if (visit instanceof Visit) visit.fail(error);
    throw error;
  };
  syncBuiltinESMExports();
}
