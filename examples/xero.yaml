# Xero Accounting, through a custom connection. See docs/xero.md. No live Xero account was tried.
preset: xero
# Save xero_accounting.yaml from https://github.com/XeroAPI/Xero-OpenAPI beside this file.
spec: ./xero_accounting.yaml
upstream:
  url: https://api.xero.com/api.xro/2.0
  headers:
    xero-tenant-id: ${XERO_TENANT_ID}
  auth:
    clientCredentials:
      tokenUrl: https://identity.xero.com/connect/token
      clientId: ${XERO_CLIENT_ID}
      clientSecret: ${XERO_CLIENT_SECRET}
      # Xero rejects the login if the connection lacks one of these scopes.
      scope: >-
        accounting.invoices.read accounting.payments.read accounting.banktransactions.read
        accounting.manualjournals.read accounting.contacts.read accounting.settings.read accounting.attachments.read
        accounting.reports.aged.read accounting.reports.balancesheet.read
        accounting.reports.profitandloss.read accounting.reports.trialbalance.read
