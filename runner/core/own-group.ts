/**
 * Options for a child that must not get the terminal's Ctrl-C, so that this process can stop it in order.
 *
 * Windows sends Ctrl-C to every process of a console. There `windowsHide` gives the child a hidden console of its own,
 * but only if it inherits no stream or file. `detached` would have each program that it starts open a window.
 */
export function ownGroup(platform = process.platform): { detached: true } | { windowsHide: true } {
  return platform === 'win32' ? { windowsHide: true } : { detached: true };
}
