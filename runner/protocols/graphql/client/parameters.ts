import type { OperationOptions, Variables } from '../../../api/graphql.ts';
import { operationOf } from '../operations.ts';

/** What is sent for a journey's operation, and that operation's name. Throws if it is not of the expected type. */
export function parametersOf(
  query: string,
  variables: Variables | undefined,
  { operationName }: OperationOptions,
  isSubscription: boolean,
): { parameters: object; name: string } {
  const parameters = { query, variables, operationName };
  const operation = operationOf(parameters);
  if (!operation)
    throw new TypeError("An operation is GraphQL's text, such as 'query Items { items { id } }'");
  if (isSubscription !== (operation.type === 'subscription')) {
    const method = isSubscription ? 'call()' : "a socket's subscribe()";
    throw new TypeError(`"${operation.name}" is a ${operation.type}: use ${method}`);
  }
  return { parameters, name: operation.name };
}
