import { describe, expect, test } from "vitest";
import { handleMultiUserRequest, startProxyWithRoles } from "../../support/multi-user-api.ts";

describe("expansion", () => {
  const forbiddenCases = [
    { expand: "client" },
    { expand: "lines,soldTo" },
    { expand: "lines.salary" },
    { expand: "data.client" },
    { expand: "*" },
    { expand: "owner" },
    { $expand: "Lines($select=id;$expand=SoldTo)" },
    { $expand: "Lines($filter=Client/name eq 'a')" },
    { expand: "lines($select=a,client,b)" },
    { $expand: "Lines($search=a'b),SoldTo,Lines($search=c'd)" },
    { $expand: 'Lines($search="("),SoldTo,Lines($search=")")' },
    { $expand: `Lines($filter=text in ["'"]),SoldTo,Lines($filter=text in ["'"])` },
    { expand: "true" },
    { apply: "expand(SoldTo)" },
    { include: "clients" },
    { includeClient: "true" },
    { filter: "soldTo/name eq 'Acme'" },
    { select: "id,clients(*)" },
    { id: "1/soldTo" },
  ];
  const allowedCases = [
    { expand: "lines" },
    { $expand: "Lines($select=id,amount;$filter=contains(text,'a;b'))" },
    { includeArchived: "true" },
    { filter: "address/city eq 'client/x'" },
    { q: "client" },
    { starts_with: "A" },
    { id: "FV/2026/1" },
  ];

  test("rejects a restricted caller's expansion into other namespaces", async () => {
    const { createUserClient, getDataRequests } = await startProxyWithRoles();
    for (const args of forbiddenCases) {
      const { error, errorCode } = await createUserClient("bob-token").call("invoices.get", { id: "1", ...args });
      expect([error?.code, errorCode], JSON.stringify(args)).toEqual([-32003, "expansionDenied"]);
    }
    expect(getDataRequests()).toEqual([]);
  });

  test("allows expansions into allowed tools, and every expansion for an unrestricted caller", async () => {
    const { createUserClient } = await startProxyWithRoles();
    for (const [token, cases] of [
      ["bob-token", allowedCases],
      ["ann-token", forbiddenCases],
    ]) {
      for (const args of cases)
        expect((await createUserClient(token).call("invoices.get", { id: "1", ...args })).text).toContain("reader");
    }
  });

  test("rejects a 400,000-character value without catastrophic backtracking", async () => {
    const { createUserClient } = await startProxyWithRoles();
    for (const unit of ["a", "a ", "($top=", "'", "$top=(a"]) {
      const value = unit.repeat(400_000 / unit.length);
      const response = await createUserClient("bob-token").call("invoices.get", {
        id: "1",
        $filter: value,
        $expand: value,
      });
      expect(response.errorCode).toBeOneOf(["expansionDenied", "argumentTooLong"]);
    }
  });

  test("a redirect cannot add an expansion", async () => {
    const { createUserClient, getDataRequests } = await startProxyWithRoles({}, (request, response) =>
      request.url === "/invoices/1"
        ? response.writeHead(302, { location: "/invoices/2?%24expand=Client" }).end()
        : handleMultiUserRequest(request, response),
    );
    expect((await createUserClient("bob-token").call()).error.code).toBe(-32003);
    expect(getDataRequests()).toHaveLength(1);
  });
});
