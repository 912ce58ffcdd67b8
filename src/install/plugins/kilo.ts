// Installed plugin stubs import this file by its path and ignore a failure, so it must never move.
export { connect } from '../../agents/kilo/plugin.ts';
