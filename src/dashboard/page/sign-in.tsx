import { useEffect, useRef, useState } from 'preact/hooks';
import { Panel } from './components.tsx';

export function SignIn({ refusal, signIn }: { refusal?: string; signIn(token: string): void }) {
  const [token, setToken] = useState('');
  const field = useRef<HTMLInputElement>(null);
  useEffect(() => field.current?.focus(), []);
  return (
    <Panel id="sign-in" title="Sign in">
      <form
        onSubmit={(event) => {
          event.preventDefault();
          signIn(token.trim());
        }}
      >
        <label for="token">Token or client key</label>
        <input
          ref={field}
          id="token"
          type="password"
          autocomplete="current-password"
          required
          pattern="\s*[!-~][ -~]*\s*"
          title="Only plain letters, digits and punctuation"
          aria-describedby="token-help"
          value={token}
          onInput={(event) => setToken(event.currentTarget.value)}
        />
        {refusal && (
          <p class="trouble" role="alert">
            {refusal}
          </p>
        )}
        <p id="token-help" class="muted">
          The server's <code>TIERGATE_PROXY_AUTH_TOKEN</code> shows everything, and a client key only its own part. It
          is kept until you close this tab.
        </p>
        <div class="buttons">
          <button type="submit">Sign in</button>
        </div>
      </form>
    </Panel>
  );
}
