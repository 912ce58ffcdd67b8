// The package's index also loads fetch, WebSocket and caches, which would double the time that it takes to start.
declare module 'undici/lib/dispatcher/agent.js' {
  export { Agent as default } from 'undici';
}
