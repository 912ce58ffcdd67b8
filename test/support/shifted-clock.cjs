// Preloaded into a command, to start its wall clock at TEST_CLOCK_AT. The machine's clock is left alone.
const RealDate = Date;
const shift = Number(process.env.TEST_CLOCK_AT) - RealDate.now();
const now = () => RealDate.now() + shift;

globalThis.Date = new Proxy(RealDate, {
  construct: (target, values, newTarget) => Reflect.construct(target, values.length > 0 ? values : [now()], newTarget),
  get: (target, name) => (name === 'now' ? now : target[name]),
});
