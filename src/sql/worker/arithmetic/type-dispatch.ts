/**
 * Macros that choose an expression by the types of values, at bind time. Overloaded macros cannot do this, because
 * DuckDB resolves them before it knows the type of an aggregate, a window function or an alias.
 */
import { MAX_DECIMAL_PRECISION } from "../../tables/row-schema.ts";
import { EXACT_TYPE_PATTERN, EXTENDED_QUOTIENT_SCALE, QUOTIENT_SCALE } from "./quotient-function.ts";

function buildWideningMacroSql(scale: number): string {
  const lowerScales = Array.from({ length: scale }, (_, index) => index).join("|");
  return `CREATE MACRO _widen_to_${scale}(operand) AS _static_if(
    regexp_full_match(typeof(operand), 'DECIMAL\\(\\d+,(${lowerScales})\\)'),
    CAST(operand AS DECIMAL(${MAX_DECIMAL_PRECISION},${scale})), operand);`;
}

/**
 * - `_static_if` has the type of the chosen branch, which CASE does not. `condition` must be constant.
 * - `_is_exact` tells whether `operand` is an integer, a decimal or a list of them.
 * - `_null_if_inexact` replaces any other value with a NULL that `sum` accepts and that is not exact.
 * - `_widen_to_<scale>` casts a decimal with fewer places to that scale, and returns any other value unchanged.
 */
export const TYPE_DISPATCH_MACROS_SQL: string = `
  CREATE MACRO _static_if(condition, if_true, if_false) AS struct_extract(
    struct_pack(t := CASE WHEN condition THEN if_true END, f := CASE WHEN NOT condition THEN if_false END),
    CASE WHEN condition THEN 't' ELSE 'f' END);
  CREATE MACRO _is_exact(operand) AS regexp_full_match(typeof(operand), '${EXACT_TYPE_PATTERN.source}');
  CREATE MACRO _logical_and(first_condition, second_condition) AS first_condition AND second_condition;
  CREATE MACRO _null_if_inexact(operand) AS _static_if(_is_exact(operand), operand, NULL::DOUBLE);
  ${[QUOTIENT_SCALE, EXTENDED_QUOTIENT_SCALE].map(buildWideningMacroSql).join("\n")}`;
