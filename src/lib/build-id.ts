/** A hash of the sources. scripts/bundle.js fills it in; outside the bundle it is empty. */
export const BUILD_ID: string = '';
