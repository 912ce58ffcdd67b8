// Shortens text from models and commands before it is stored, shown or passed on.

/** One line with no control characters, as a commit's subject or a variable's value needs. */
export function toOneLine(text: string, maxLength: number): string {
  const line = text.replace(/[\s\p{Cc}]+/gu, ' ').trim();
  return (line.length > maxLength ? `${line.slice(0, maxLength - 3)}...` : line).toWellFormed();
}

/** Keeps the start and the end, where a command usually says what it is doing and how that went. */
export function truncateMiddle(text: string, maxLength: number): string {
  const whole = text.replaceAll('\0', '').trim();
  if (whole.length <= maxLength) return whole;
  const start = Math.floor(maxLength / 3);
  return `${whole.slice(0, start)}\n[${whole.length - maxLength} characters left out]\n${whole.slice(start - maxLength)}`.toWellFormed();
}
