import { connect as connectOpenCode } from '../opencode/plugin.ts';

export const connect: typeof connectOpenCode = (api, options) => connectOpenCode(api, options, 'kilo');
