// Thought signatures, as both of Gemini's endpoints make and check them.
import { createHmac, randomBytes } from 'node:crypto';
import { ensure } from '../checks.ts';

const PLACEHOLDERS = ['skip_thought_signature_validator', 'context_engineering_is_the_way_to_go'];
const SALT_BYTES = 12;

/** Each signer accepts only its own signatures, each on the kind of part that it was made for. */
export function createSigner() {
  let key = randomBytes(16);
  const seal = (salt: Buffer, subject: string) =>
    Buffer.concat([salt, createHmac('sha256', key).update(salt).update(subject).digest()]).toString('base64');

  /** Returns whether there was a real signature. `subject` is the function's name, or empty for text. */
  function check(signature: string | undefined, subject: string): boolean {
    if (signature === undefined || PLACEHOLDERS.includes(signature)) return false;
    const salt = Buffer.from(signature, 'base64').subarray(0, SALT_BYTES);
    ensure(signature === seal(salt, subject), 'Corrupted thought signature.');
    return true;
  }

  return {
    sign: (subject: string) => seal(randomBytes(SALT_BYTES), subject),
    check,
    /** For the first call of a step in the current turn. */
    require(signature: string | undefined, name: string): void {
      ensure(
        signature !== undefined,
        `Function call is missing a thought_signature in functionCall parts. Additional data, function call \`default_api:${name}\`.`,
      );
    },
    /** Makes every signature so far invalid. */
    reset() {
      key = randomBytes(16);
    },
  };
}

export type Signer = ReturnType<typeof createSigner>;
