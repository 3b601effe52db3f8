// The arrows of docs/architecture.md.

/** A rule that `from` imports nothing of this project but `allowed` and itself. */
const only = (name, from, allowed) => ({
  name,
  severity: 'error',
  from: { path: from },
  to: { path: '^(runner|dashboard|fixtures|journeys)/', pathNot: [from, ...allowed] },
});
const never = (name, from, to) => ({ name, severity: 'error', from: { path: from }, to: { path: to } });

const MODEL = '^runner/model/';
const FORMAT = '^runner/outputs/format\\.ts$';
const PURE = '^runner/(model|schedule|metrics|ddp|gate|analysis)/';

module.exports = {
  forbidden: [
    {
      name: 'no-cycles',
      severity: 'error',
      from: {},
      to: { circular: true, viaOnly: { dependencyTypesNot: ['type-only'] } },
    },
    { name: 'resolvable', severity: 'error', from: {}, to: { couldNotResolve: true } },
    {
      name: 'shipped-code-needs-no-dev-package',
      severity: 'error',
      from: { path: '^(runner|dashboard/server|fixtures/survey/server)/' },
      to: { dependencyTypes: ['npm-dev'], dependencyTypesNot: ['type-only'], pathNot: '@types/' },
    },
    { name: 'model-imports-nothing', severity: 'error', from: { path: MODEL }, to: { pathNot: MODEL } },
    only('pure-parts-stay-pure', PURE, [FORMAT]),
    {
      name: 'pure-parts-do-no-io',
      severity: 'error',
      from: { path: [PURE, FORMAT] },
      to: { dependencyTypes: ['core'], pathNot: '^(node:)?crypto$' },
    },
    never('coordinator-runs-no-journey', '^runner/coordinator/', '^runner/(worker|engines)/'),
    never(
      'workers-know-no-coordinator',
      '^runner/(worker|engines|journey)/',
      '^runner/(coordinator|config|storage|gate)/',
    ),
    never('browsers-know-no-protocol', '^runner/engines/browser/', '^runner/engines/protocol/'),
    never('protocol-knows-no-browser', '^runner/engines/protocol/', '^runner/engines/browser/'),
    never('engines-know-no-worker', '^runner/engines/', '^runner/worker/'),
    never('nothing-imports-the-cli', '^(runner/(?!cli/)|dashboard/)', '^runner/cli/'),
    only('the-agent-stands-alone', '^runner/engines/browser/page/', ['^runner/metrics/response\\.ts$']),
    only('dashboard-page-does-no-io', '^dashboard/web/', [PURE, FORMAT, '^dashboard/protocol\\.ts$']),
    only('dashboard-server-only-shows', '^dashboard/server/', [
      PURE,
      '^runner/(storage|outputs)/',
      FORMAT,
      '^dashboard/protocol\\.ts$',
    ]),
    only('fixtures-stand-alone', '^fixtures/', []),
    only('journeys-use-the-public-api', '^journeys/', ['^runner/index\\.ts$']),
  ],
  options: {
    doNotFollow: { path: 'node_modules' },
    tsPreCompilationDeps: true,
    tsConfig: { fileName: 'tsconfig.json' },
    enhancedResolveOptions: {
      exportsFields: ['exports'],
      conditionNames: ['import', 'require', 'node', 'default', 'types'],
    },
  },
};
