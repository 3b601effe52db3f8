/** The most that Chromium takes of a response's headers. Node's own limit is 16 KB. */
export const MAX_HEADER_BYTES = 256 * 1024;
