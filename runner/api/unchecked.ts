/** What the app sent. Its shape is the app's business, so a journey may use it unchecked, or name a type. */
// eslint-disable-next-line @typescript-eslint/no-explicit-any
export type Unchecked = any;
