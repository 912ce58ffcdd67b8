/**
 * `{ ...object, ...fields }`, for the request path. In Node 20, a spread that is followed by new fields gives each result
 * a hidden class of its own. That makes it ten times slower, and slows whatever reads the result too.
 * It is not for a client's JSON, which may have a field named `__proto__`.
 */
export function withFields<Base extends object, Fields extends object>(object: Base, fields: Fields): Base & Fields {
  return Object.assign({}, object, fields);
}
