// The frame of the page: who is looking, and whether they are let in. Preact patches the page in place on each poll,
// and writes every value as text.
import { render } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import type { Overview } from '../overview.ts';
import { isDenial, toReportPath, usePoll } from './api.ts';
import { Board } from './board.tsx';
import { Badge } from './components.tsx';
import { KEY_MARKS } from './keys.tsx';
import { Notice } from './notices.tsx';
import { useSaved } from './saved.ts';
import { useNavigation } from './selection.ts';
import { SignIn } from './sign-in.tsx';
import { useTheme } from './theme.ts';

interface SessionProps {
  token?: string;
  setToken(token?: string): void;
  theme: string;
  toggleTheme(): void;
}

function Session({ token, setToken, theme, toggleTheme }: SessionProps) {
  const navigation = useNavigation();
  const { keyName } = navigation;
  const access = { token, keyName };
  const { data, failure } = usePoll<Overview>(toReportPath('overview', access), access, 5000);
  // A link can name a key that does not exist, or that this caller may not see.
  const isWrongKey = keyName !== '' && (failure?.status === 400 || failure?.status === 403);
  useEffect(() => {
    if (isWrongKey) navigation.go({ ...navigation.chosen, keyName: '' }, 'replaceState');
  }, [isWrongKey]);
  const denied = isDenial(failure) && !isWrongKey;
  // The header stays as it is while another key's overview loads.
  const last = useRef(data);
  last.current = denied ? undefined : (data ?? last.current);
  const about = last.current;
  const refusal = failure?.status === 401 ? 'That token or key is wrong, or has been revoked.' : failure?.message;

  return (
    <>
      <header class="top">
        <h1>
          <img src="dashboard/icon.svg" alt="" width={24} height={24} /> tiergate
        </h1>
        {about && about.mode !== 'live' && <Badge tone="warn">{about.mode}</Badge>}
        {about?.caller && <Badge tone="plain">key {about.caller}</Badge>}
        {about && (
          <nav aria-label="Sections">
            <a href="#conversations">Conversations</a>
            <a href="#requests">Requests</a>
            <a href="#outcomes">Outcomes</a>
            {about.keys.length > 0 && !keyName && <a href="#keys">Keys</a>}
            <a href="#workspaces">Workspaces</a>
            {!about.caller && !keyName && <a href="#loops">Queue</a>}
            <a href="#try">Try a prompt</a>
            <a href="#connect">Connect</a>
          </nav>
        )}
        <div class="buttons">
          {about && about.keys.length > 0 && (
            <select
              aria-label="Whose traffic"
              value={keyName}
              onChange={(event) => navigation.go({ keyName: event.currentTarget.value })}
            >
              <option value="">Everyone</option>
              {about.keyStates.map(({ name, state }) => (
                <option key={name} value={name}>
                  Key {name}
                  {KEY_MARKS[state] && ` (${KEY_MARKS[state]})`}
                </option>
              ))}
            </select>
          )}
          <button type="button" onClick={toggleTheme}>
            {theme === 'dark' ? 'Light' : 'Dark'} theme
          </button>
          {about && token && (
            <button type="button" onClick={() => setToken()}>
              Sign out
            </button>
          )}
        </div>
      </header>
      <main>
        {denied && <SignIn refusal={token && refusal} signIn={setToken} />}
        {!denied && data && (
          <Board
            key={keyName}
            overview={data}
            access={access}
            navigation={navigation}
            theme={theme}
            failure={failure}
          />
        )}
        {!denied && !data && failure && (
          <Notice tone="bad" title="Nothing to show yet.">
            {failure.message} This page keeps trying.
          </Notice>
        )}
      </main>
      {about && (
        <footer>
          tiergate {about.version} · times are in {about.timezone} · ~ marks a cost that is partly an estimate
        </footer>
      )}
    </>
  );
}

function Page() {
  const [token, saveToken] = useSaved('sessionStorage', 'token');
  const [signIns, setSignIns] = useState(0);
  function setToken(next?: string): void {
    saveToken(next);
    setSignIns(signIns + 1);
  }
  const [theme, toggleTheme] = useTheme();
  // Keyed, so that nothing that one token saw is left for the next, and so that the same token is tried again.
  return <Session key={signIns} {...{ token, setToken, theme, toggleTheme }} />;
}

render(<Page />, document.getElementById('page') ?? document.body);
