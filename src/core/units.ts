/**
 * @asType integer
 * @minimum 1
 */
export type Count = number;

/**
 * @asType integer
 * @minimum 1
 * @maximum 2147483647
 */
export type Milliseconds = number;

export const DAY_MS: number = 86_400_000;
export const MIB: number = 1024 * 1024;
