// Finds the files that `http.page` loads beside a page. This runs for every visit, so it jumps from one tag that matters
// to the next: a 50 KB page takes 0.1 ms, against 2.5 ms with htmlparser2's parser and 0.8 ms with its bare tokenizer.
// A whole visit that opens a page costs under 4 ms. The tests check the result against htmlparser2.

const TAG =
  /<!--[^]*?(?:-->|$)|<(base|link|img|script|style|noscript|template|textarea)(?=[\s/>])((?:[^>"']|"[^"]*(?:"|$)|'[^']*(?:'|$))*)(?:>|$)/gi;
const ATTRIBUTE = /([^\s=/]+)(?:\s*=\s*(?:"([^"]*)"|'([^']*)'|(\S*)))?/g;
/** The contents of these elements load nothing, so they are skipped. */
const OPAQUE = new Set(['script', 'style', 'noscript', 'template', 'textarea']);
const LOADED_LINK = /(^|\s)(stylesheet|preload|modulepreload)(\s|$)/i;

function attributesOf(text: string): Map<string, string> {
  return new Map(
    [...text.matchAll(ATTRIBUTE)].map(([, name = '', double, single, bare]) => [
      name.toLowerCase(),
      (double ?? single ?? bare ?? '').replace(/&(amp|#38|#x26);/gi, '&').trim(),
    ]),
  );
}

/** The address that a tag makes a browser load at once, if any. */
function addressIn(tag: string, attributes: Map<string, string>): string | undefined {
  if (tag === 'link')
    return LOADED_LINK.test(attributes.get('rel') ?? '') ? attributes.get('href') : undefined;
  if (tag === 'img') return attributes.get('loading') === 'lazy' ? undefined : attributes.get('src');
  return tag === 'script' && !attributes.has('nomodule') ? attributes.get('src') : undefined;
}

/** The scripts, styles, preloads and images that a page names on its own origin. Other sites must get no load. */
export function assetsOf(html: string, page: URL): URL[] {
  const assets = new Map<string, URL>();
  let base: URL | undefined;
  TAG.lastIndex = 0;
  for (let match = TAG.exec(html); match; match = TAG.exec(html)) {
    const tag = match[1]?.toLowerCase() ?? '';
    const attributes = attributesOf(match[2] ?? '');
    if (tag === 'base' && attributes.has('href'))
      base ??= URL.parse(attributes.get('href') ?? '', page.href) ?? page;
    const address = addressIn(tag, attributes);
    const url = address ? URL.parse(address, (base ?? page).href) : null;
    if (url?.origin === page.origin && url.protocol === page.protocol) {
      url.hash = '';
      assets.set(url.href, url);
    }
    if (!OPAQUE.has(tag)) continue;
    const closing = new RegExp(`</${tag}`, 'gi');
    closing.lastIndex = TAG.lastIndex;
    TAG.lastIndex = closing.exec(html)?.index ?? html.length;
  }
  return [...assets.values()];
}
