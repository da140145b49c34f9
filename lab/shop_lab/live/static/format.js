export const whole = (number) => Math.round(number).toLocaleString("en");

export const rate = (number) => (number >= 0.05 && number < 0.95 ? number.toFixed(1) : whole(number));

export const counted = (number, noun) => `${whole(number)} ${noun}${number === 1 ? "" : "s"}`;

export function duration(seconds) {
  if (seconds === null) return "–";
  if (seconds >= 0.9995) return `${+seconds.toFixed(seconds < 10 ? 1 : 0)} s`;
  return `${+(seconds * 1000).toFixed(seconds < 0.001 ? 1 : 0)} ms`;
}

export const clock = (at) => new Date(at * 1000).toLocaleTimeString("en-GB");
