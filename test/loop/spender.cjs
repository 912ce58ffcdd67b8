// A stand-in for an agent that calls the model until it is refused.
const fs = require('node:fs');

async function main() {
  const { ANTHROPIC_BASE_URL: url, ANTHROPIC_API_KEY: key } = process.env;
  const messages = [{ role: 'user', content: fs.readFileSync(0, 'utf8') }];
  const body = JSON.stringify({ model: 'sonnet', max_tokens: 8000, messages });
  for (let count = 0; count < 200; count++) {
    const reply = await fetch(`${url}/v1/messages`, { method: 'POST', headers: { 'x-api-key': key }, body });
    const text = await reply.text();
    if (!reply.ok) throw new Error(text);
  }
}

main();
