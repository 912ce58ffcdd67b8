// Encrypted reasoning, which only this simulator can make. It is bound to its item's id and to the model.
import { createHmac, randomBytes } from 'node:crypto';
import { Rejection } from '../checks.ts';
import type { Json } from '../simulator-types.ts';

export class CodedRejection extends Rejection {
  code: string;
  constructor(code: string, message: string, status = 400) {
    super(message, status);
    this.code = code;
  }
}

export function createCipher() {
  const key = randomBytes(16);
  const encrypt = (id: string, model: string, text: string) =>
    `gAAAA${createHmac('sha256', key).update(`${id} ${model} ${text}`).digest('hex')}.${Buffer.from(text).toString('base64url')}`;

  /** OpenAI may ignore another model's reasoning. Here it is an error, so that a test sees it. */
  function decrypt({ id, encrypted_content: content }: Json, model: string): string {
    const text = Buffer.from(content.split('.')[1] ?? '', 'base64url').toString();
    if (content === encrypt(id, model, text)) return text;
    throw new CodedRejection(
      'invalid_encrypted_content',
      `The encrypted content for item ${id} could not be verified.`,
    );
  }
  return { encrypt, decrypt };
}

export type Cipher = ReturnType<typeof createCipher>;
