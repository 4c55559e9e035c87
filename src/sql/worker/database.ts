import { availableParallelism } from "node:os";
import type { DuckDBConnection } from "@duckdb/node-api";
import { quoteSqlString } from "../../core/text/sql-quote.ts";
import { registerQuotientFunctions } from "./arithmetic/quotient-function.ts";
import { TYPE_DISPATCH_MACROS_SQL } from "./arithmetic/type-dispatch.ts";
import { duckdb } from "./duckdb.ts";
import { buildRaiseErrorSql } from "./errors.ts";
import { INTERNAL_SCHEMA } from "./internal-names.ts";
import { shareSyntaxFunctions } from "./syntax/syntax-functions.ts";

export interface DuckDbHandle {
  /** The long-lived connection, which creates and drops tables. */
  connection: DuckDBConnection;
  /** Opens another connection to the same database. */
  connect(): Promise<DuckDBConnection>;
  close(): void;
}

/** The fraction of the process's memory limit that DuckDB may use. Node.js needs the remainder. */
const DUCKDB_MEMORY_FRACTION = 0.75;
const MAX_THREADS = 4;

const RAISE_FLOATING_POINT_ERROR_SQL = buildRaiseErrorSql(
  "invalidFunctionArgument",
  "'exact_div and exact_avg take DECIMAL or integer arguments, but received a floating-point ', typeof(operand), " +
    "'. Cast the argument to DECIMAL.'",
);
const RAISE_PLACES_ERROR_SQL = buildRaiseErrorSql(
  "invalidFunctionArgument",
  "'The places argument of exact_div and exact_avg must be between 0 and 12, but is ', places, '.'",
);

/**
 * Defines `exact_div` and `exact_avg`, which take the number of places as an argument. They divide unscaled integers
 * (125 for 1.25) and round half away from zero. A zero divisor gives NULL.
 *
 * `exact_div` scales its operands so that their integer quotient has `places` decimal digits, pads that quotient to
 * 12 digits, and converts it to DECIMAL. A query may pass `a`, `b`, `x` and `places` by name, so those names are
 * public. The macros that start with `_` are not in the function allowlist.
 */
const EXACT_ARITHMETIC_MACROS_SQL = `
  CREATE MACRO _to_unscaled_integer(operand) AS CASE WHEN typeof(operand) IN ('DOUBLE', 'FLOAT')
    THEN ${RAISE_FLOATING_POINT_ERROR_SQL}
    ELSE replace(operand::VARCHAR, '.', '')::HUGEINT END;
  CREATE MACRO _get_scale(operand) AS length(split_part(operand::VARCHAR, '.', 2));
  CREATE MACRO _append_zeros(operand, zero_count) AS operand * ('1' || repeat('0', greatest(zero_count, 0)))::HUGEINT;
  CREATE MACRO _divide_and_round(dividend, divisor) AS
    sign(dividend) * sign(divisor) * ((2 * abs(dividend) + abs(divisor)) // nullif(2 * abs(divisor), 0));
  CREATE MACRO _get_unscaled_quotient(dividend, divisor, result_scale) AS _divide_and_round(
    _append_zeros(_to_unscaled_integer(dividend), _get_scale(divisor) + result_scale - _get_scale(dividend)),
    _append_zeros(_to_unscaled_integer(divisor), _get_scale(dividend) - result_scale - _get_scale(divisor)));
  CREATE MACRO exact_div(a, b, places := 4) AS CASE WHEN places NOT BETWEEN 0 AND 12
    THEN ${RAISE_PLACES_ERROR_SQL}
    ELSE round(
      (_append_zeros(_get_unscaled_quotient(a, b, places), 12 - places)::DECIMAL(38,0) * 0.000000000001)::DECIMAL(36,12),
      places) END;
  CREATE MACRO exact_avg(x, places := 4) AS exact_div(sum(x), count(x), places);`;

/** Opens an empty in-memory database with no access to files, the network or extensions, and locks its settings. */
export async function openDuckDb(memoryLimitMb: number, timeZone: string): Promise<DuckDbHandle> {
  const instance = await duckdb.DuckDBInstance.create(":memory:", {
    autoinstall_known_extensions: "false",
    autoload_known_extensions: "false",
    allow_community_extensions: "false",
    allow_persistent_secrets: "false",
    temp_directory: "",
    memory_limit: `${Math.ceil(memoryLimitMb * DUCKDB_MEMORY_FRACTION)}MiB`,
    threads: String(Math.min(MAX_THREADS, availableParallelism())),
  });
  const connection = await instance.connect();
  await connection.run(`
    SET GLOBAL TimeZone = ${quoteSqlString(timeZone)};
    SET GLOBAL ieee_floating_point_ops = false;
    SET enable_external_access = false;
    SET disabled_filesystems = 'LocalFileSystem';
    SET lock_configuration = true;
    CREATE SCHEMA ${INTERNAL_SCHEMA};
    ${EXACT_ARITHMETIC_MACROS_SQL}
    ${TYPE_DISPATCH_MACROS_SQL}`);
  registerQuotientFunctions(connection);
  return {
    connection,
    async connect() {
      const queryConnection = await instance.connect();
      shareSyntaxFunctions(queryConnection, connection);
      return queryConnection;
    },
    close() {
      connection.closeSync();
      instance.closeSync();
    },
  };
}
