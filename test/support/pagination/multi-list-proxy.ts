import { sendJson } from "../api.ts";
import { startSqlProxy } from "../sql.ts";

/**
 * Starts one proxy for all of `lists`, which are in the format of irregular-conventions.ts. Returns it with
 * `tableNames`, the namespace of each list, and `countRequests(tableName)`.
 */
export async function startMultiListProxy(lists, settings) {
  const tableNames = lists.map(
    (_, index) => `things${String.fromCharCode(97 + Math.floor(index / 26), 97 + (index % 26))}s`,
  );
  const operations = Object.fromEntries(
    lists.map(({ parameters }, index) => [`/${tableNames[index]}`, { parameters }]),
  );
  const handleRequest = ({ path, query, headers }, response) => {
    const list = lists[tableNames.indexOf(path.slice(1))];
    const result = list.buildResponse({ rows: list.rows, query, headers });
    sendJson(response, result.body ?? result, result.status ?? 200, result.body && result.headers);
  };
  const proxy = await startSqlProxy(operations, handleRequest, settings);
  const countRequests = (tableName) => proxy.api.requests.filter(({ path }) => path === `/${tableName}`).length;
  return { ...proxy, tableNames, countRequests };
}
