export interface ValueAxis {
  ticks: { value: number; label: string }[];
  /** Returns the position of `value`, from 0 at the lowest tick to 100 at the highest. */
  toPercent(value: number): number;
}

const TICK_FORMAT = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

/** Creates an axis that spans zero and `values`, in about `intervalCount` steps of 1, 2 or 5 times a power of ten. */
export function createValueAxis(values: number[], intervalCount: number): ValueAxis {
  const minValue = Math.min(0, ...values);
  const maxValue = Math.max(0, ...values);
  const minStep = maxValue / intervalCount - minValue / intervalCount || 1;
  const magnitude = 10 ** Math.floor(Math.log10(minStep));
  const roundStep = magnitude * ([1, 2, 5].find((factor) => factor * magnitude >= minStep) ?? 10) || minStep;
  const step = values.every(Number.isInteger) ? Math.max(1, roundStep) : roundStep;
  const firstIndex = Math.floor(minValue / step);
  const stepCount = Math.ceil(maxValue / step) - firstIndex || 1;
  return {
    ticks: Array.from({ length: stepCount + 1 }, (_, index) => {
      const value = (firstIndex + index) * step;
      return { value, label: TICK_FORMAT.format(value) };
    }),
    toPercent: (value) => ((value / step - firstIndex) / stepCount) * 100,
  };
}
