// Preloaded into a command, so that each SIGUSR2 moves its monotonic clock a day on. Timers are left alone.
const now = performance.now.bind(performance);
let shift = 0;

performance.now = () => now() + shift;
process.on('SIGUSR2', () => {
  shift += 86_400_000;
});
