// DDP's kinds of call, and its metrics beyond those that follow from them.
import { mapValues } from '../../core/maps.ts';
import type { Metric } from '../../core/metric.ts';
import type { CallKind, CallQueue } from '../common/protocol.ts';

export const METHOD: CallKind = {
  name: 'ddp.method',
  noun: 'method',
  plural: 'methods',
  title: 'Method',
  timedUntil: 'both `result` and `updated` have come',
  partialTimes: ['ddp.method.result', 'ddp.method.updated'],
};

export const SUBSCRIPTION: CallKind = {
  name: 'ddp.subscription',
  noun: 'subscription',
  plural: 'subscriptions',
  title: 'Subscription',
  abbreviation: 'sub',
  timedUntil: 'its first `ready`, or a `nosub` with an error',
  callsIn: ({ ddp }) => mapValues(ddp?.subscriptions ?? {}, (one) => ({ ...one, duration: one.ready })),
};

export const QUEUE: CallQueue = {
  held: 'ddp.held',
  afterHeld: 'ddp.afterHeld',
  overtaken: 'ddp.overtaken',
  builtIn: ['login', 'logout', 'createUser', 'changePassword', 'resetPassword', 'verifyEmail'],
};

export const METRICS: Metric[] = [
  {
    name: 'ddp.sessions',
    type: 'level',
    unit: 'count',
    description: 'The most sessions that were open at once',
    source: { gauge: 'sessions', label: 'DDP sessions', needs: 'ddp.messages' },
    thresholdTags: [],
    exported: {},
  },
  {
    name: 'ddp.connect',
    type: 'time',
    unit: 'ms',
    description: "From the socket's handshake, or the first poll, until `connected`",
    exported: {},
  },
  {
    name: 'ddp.disconnects',
    type: 'count',
    unit: 'count',
    description: 'Connections that were lost, without those that ended with their page',
    exported: {},
  },
  {
    name: 'ddp.reconnects',
    type: 'count',
    unit: 'count',
    description: 'Sessions that took the place of a lost one',
    exported: {},
  },
  {
    name: 'ddp.resumed',
    type: 'count',
    unit: 'count',
    description: 'Lost sessions that the server resumed, as Meteor 3.5 can',
    exported: {},
  },
];
