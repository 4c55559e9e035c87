# Dynamics 365 Business Central, API v2.0. See docs/business-central.md. No live environment was tried.
# BC_URL is https://api.businesscentral.dynamics.com/v2.0/TENANT/ENVIRONMENT/api/v2.0
preset: business-central
spec: ${BC_URL}/$metadata
upstream:
  url: ${BC_URL}/companies(${BC_COMPANY_ID})
  auth:
    clientCredentials:
      tokenUrl: https://login.microsoftonline.com/${BC_TENANT_ID}/oauth2/v2.0/token
      clientId: ${BC_CLIENT_ID}
      clientSecret: ${BC_CLIENT_SECRET}
      scope: https://api.businesscentral.dynamics.com/.default
      sendAs: body
tools:
  # There are more tools than most clients will list.
  discovery: search
  # upstream.url has selected the company.
  exclude: ["companies.*"]
