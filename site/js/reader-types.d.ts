// What the page and its reading worker say to each other.

export type Job = { id: number; source: Blob | Uint8Array<ArrayBuffer>; needsText: boolean };

/** A file's text in UTF-8, and its bytes where they are any others. */
export type Content = { text: Uint8Array<ArrayBuffer>; bytes?: Uint8Array<ArrayBuffer> };

/** Gives nothing for a file that can no longer be read. */
export type Read = (source: Job["source"], needsText: boolean) => Promise<Content | undefined>;
