// The Responses wire format, which both a client dialect and an upstream kind speak.

import type { JsonObject } from '../lib/json.ts';
import type { Block } from './hub.ts';

/** One input item of a Responses client, with what became of it in the hub form. */
export interface SourceItem {
  item: JsonObject;
  /** The index of the hub message that it went into, if any. */
  at?: number;
  /** The block that we had packed into it. */
  packed?: Block;
}

/** What a Responses client sent. `input` includes the items that `previous_response_id` stands for. */
export interface ResponsesSource {
  body: JsonObject;
  input: SourceItem[];
  /** The names of the client's own tools, without their namespaces. */
  toolNames: string[];
  /** The types of its other tools, which the provider defines. */
  providerTools: string[];
}

/** `functions` is the namespace of tools that have none. */
export function toHubName(name: string, namespace?: string | null): string {
  return namespace && namespace !== 'functions' ? `${namespace}__${name}` : name;
}
