// The `graphql` that a protocol journey is given.
import type { Pattern, WaitOptions } from './messages.ts';
import type { Unchecked } from './unchecked.ts';

export type Variables = Record<string, unknown>;

export interface OperationOptions extends WaitOptions {
  /** Which operation to run, if the document has several. */
  operationName?: string;
}

export interface GraphQlSubscription {
  /** Takes the oldest result whose `data` matches, now or as soon as one comes, and gives that `data`. */
  receive<Data = Unchecked>(pattern?: Pattern, options?: WaitOptions): Promise<Data>;
  stop(): void;
}

/** A socket that speaks `graphql-transport-ws`, the protocol of the graphql-ws library. */
export interface GraphQlSocket {
  /** Runs a query or a mutation, and resolves to its `data`. `errors` reject with a `RefusalError`. */
  call<Data = Unchecked>(query: string, variables?: Variables, options?: OperationOptions): Promise<Data>;
  subscribe(
    query: string,
    variables?: Variables,
    options?: Pick<OperationOptions, 'operationName'>,
  ): GraphQlSubscription;
  close(): void;
}

export interface GraphQl {
  /** Posts an operation to `url`, and resolves to its `data`. `errors` reject with a `RefusalError`. */
  call<Data = Unchecked>(
    url: string,
    query: string,
    variables?: Variables,
    options?: OperationOptions & { headers?: Record<string, string> },
  ): Promise<Data>;
  /** `params` are graphql-ws's `connectionParams`. The socket is closed when the visit ends. */
  connect(url: string, options?: WaitOptions & { params?: Record<string, unknown> }): Promise<GraphQlSocket>;
}
