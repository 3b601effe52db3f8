// The import rules of docs/architecture.md.

const words = (text) => text.trim().split(/\s+/);
const under = (root, text) => words(text).map((name) => `${root}/${name}`);

/**
 * Every folder, from the top layer down. A file may import from its own folder and from those after it, so no two
 * folders can be in a cycle. `*` stands for the folder of any protocol that is not named.
 */
const LAYERS = [
  ...under(
    'runner',
    'cli cli/try cli/init cli/doctor cli/terminal worker playwright.ts index.ts study launch',
  ),
  ...under(
    'runner',
    `recording recording/proof recording/ddp recording/socketio recording/websocket recording/graphql recording/sse
    recording/source recording/values recording/code recording/capture`,
  ),
  ...under('runner', 'single-run cluster coordinator'),
  ...under(
    'dashboard',
    'server web web/history web/run web/study web/details web/overview web/controls web/evidence web/crowd',
  ),
  ...under('dashboard', 'web/timeline web/profile web/charts web/parts web/data web/styles protocol.ts'),
  ...under('runner', 'storage outputs config config/files loader playwright'),
  ...under(
    'runner',
    `engines/browser playwright-internals/server engines/browser/page engines/light engines/light/page engines/traffic engines/pages engines/agent
    engines/protocol engines/protocol/websocket engines/network engines`,
  ),
  ...under('runner', 'survey survey/page probes probes/kinds probes/hosts lightpanda chromium gate'),
  ...under(
    'runner',
    'analysis/study analysis/trend analysis/comparison analysis/diagnosis analysis/profiles analysis metrics',
  ),
  ...under(
    'runner',
    'protocols protocols/*/client protocols/* protocols/websocket/client protocols/websocket protocols/http protocols/common',
  ),
  ...under(
    'runner',
    'multiplayer audit api playwright-internals/set-up playwright-internals redaction schedule core',
  ),
];

/** A pattern for the files that lie directly in a layer. */
function filesOf(layer) {
  const path = layer.replaceAll('.', '\\.').replace('*', '(?!common/|http/|websocket/)[^/]+');
  return layer.endsWith('.ts') ? `^${path}$` : `^${path}/[^/]+$`;
}

const rule = (name, from, to) => ({ name, severity: 'error', from, to });
const never = (name, from, to) => rule(name, { path: from }, { path: to });
/** `from` imports nothing of this project but itself and `allowed`. */
const only = (name, from, allowed) =>
  rule(name, { path: from }, { path: '^(runner|dashboard|fixtures|journeys)/', pathNot: [from, ...allowed] });

const CORE = '^runner/core/';
/** The dashboard's page may be bundled with these, and the fold must give the same answer anywhere. */
const PURE = '^runner/(metrics|gate|analysis|protocols)/';

module.exports = {
  forbidden: [
    rule('no-cycles', {}, { circular: true, viaOnly: { dependencyTypesNot: ['type-only'] } }),
    ...LAYERS.slice(1).map((layer, index) =>
      never(
        `${layer} imports only the layers below it`,
        filesOf(layer),
        LAYERS.slice(0, index + 1).map(filesOf),
      ),
    ),
    rule('every-folder-has-a-layer', {}, { path: '^(runner|dashboard)/', pathNot: LAYERS.map(filesOf) }),
    rule('resolvable', {}, { couldNotResolve: true }),
    rule(
      'shipped-code-needs-no-dev-package',
      { path: '^(runner|dashboard/server|fixtures/survey/server)/' },
      { dependencyTypes: ['npm-dev'], dependencyTypesNot: ['type-only'], pathNot: '@types/' },
    ),
    rule(
      'pure-parts-do-no-io',
      {
        path: [PURE, '^runner/schedule/'],
        pathNot: [
          '^runner/protocols/[^/]+/client/',
          '^runner/protocols/common/(raw-http|socket-errors)\\.ts$',
        ],
      },
      { dependencyTypes: ['core'], dependencyTypesNot: ['type-only'], pathNot: '^(node:)?crypto$' },
    ),
    rule(
      'only-the-lists-name-a-protocol',
      {
        path: '^(runner|dashboard)/',
        pathNot: ['^runner/protocols/', '/(ddp|socketio|graphql)/', '^runner/engines/protocol/clients\\.ts$'],
      },
      { path: '^runner/protocols/(?!common/|http/|websocket/)[^/]+/' },
    ),
    never(
      'coordinator-runs-no-journey',
      '^runner/(coordinator|cluster)/',
      '^runner/(engines|loader|config)/',
    ),
    never(
      'workers-know-no-coordinator',
      '^runner/(worker|engines)/',
      '^runner/(coordinator|config|storage|gate)/',
    ),
    never('pages-know-no-protocol-user', '^runner/engines/(?!protocol/)', '^runner/engines/protocol/'),
    never('browsers-know-no-light-user', '^runner/engines/browser/', '^runner/engines/light/'),
    only('the-agent-stands-alone', '^runner/engines/(agent|\\w+/page)/', [CORE]),
    only('the-survey-reader-stands-alone', '^runner/survey/page/', [CORE]),
    only('dashboard-page-does-no-io', '^dashboard/web/', [CORE, PURE, '^dashboard/protocol\\.ts$']),
    only('dashboard-server-only-shows', '^dashboard/server/', [
      CORE,
      PURE,
      '^runner/(storage|outputs)/',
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
