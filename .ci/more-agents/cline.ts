import { MODULES, type MoreAgent } from './agent.ts';

export const cline: MoreAgent = {
  // Without --act, a single prompt gets other tools and instructions than the session that resumes it.
  argv: (prompt, resumes) => [`${MODULES}/.bin/cline`, '--act', ...(resumes ? [] : [prompt])],
  // It is ready once it shows the first turn, and has answered once the session's file holds one more message of the model's.
  resumeInTerminal: (line, quotedPrompt) => `
    session=$(ls ~/.cline/data/sessions)
    answers() { grep -o '"role": *"assistant"' ~/.cline/data/sessions/$session/$session.messages.json | wc -l; }
    before=$(answers)
    cat >/tmp/resume.sh <<'END'
${line} --id "$1"; echo $? >/tmp/exit-code
END
    rm -f /tmp/exit-code
    tmux new-session -d -x 160 -y 100 "sh /tmp/resume.sh $session"
    until tmux capture-pane -p | grep -q 'Fixed add' || [ -f /tmp/exit-code ]; do sleep 0.2; done
    tmux send-keys -l ${quotedPrompt}; sleep 0.5; tmux send-keys Enter
    until [ "$(answers)" -gt "$before" ] || [ -f /tmp/exit-code ]; do sleep 0.2; done
    sleep 1
    tmux capture-pane -p
    until [ -s /tmp/exit-code ]; do tmux send-keys C-d; sleep 0.5; done
    exit "$(cat /tmp/exit-code)"`,
  env: {
    CLINE_NO_AUTO_UPDATE: '1',
    CLINE_TELEMETRY_DISABLED: '1',
    CLINE_DISABLE_CLINE_PASS_NOTICE: '1',
  },
  tools: {
    read: ({ path }) => ['read_files', { files: [{ path }] }],
    edit: ({ path, oldString, newString }) => ['editor', { path, old_text: oldString, new_text: newString }],
    write: ({ path, content }) => ['editor', { path, new_text: content }],
    bash: ({ command }) => ['run_commands', { commands: [command] }],
  },
};
