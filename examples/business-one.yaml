# SAP Business One: two companies on one Service Layer. See docs/business-one.md. No live Business One was tried.
# B1_URL is https://HOST:50000/b1s/v2. Rename the profiles, and keep one for each company.
preset: business-one
# Each company's own $metadata is fetched, so its user-defined fields are included.
spec: ${B1_URL}/$metadata
upstream:
  url: ${B1_URL}
tools:
  # There are hundreds of entity sets, which is more than most clients will list.
  discovery: search
profiles:
  north:
    description: Northwind Trading Ltd
    upstream:
      auth:
        serviceLayer: { companyDB: NORTH, username: "${B1_USER}", password: "${B1_NORTH_PASSWORD}" }
  south:
    description: Southwind Supplies Ltd
    upstream:
      auth:
        serviceLayer: { companyDB: SOUTH, username: "${B1_USER}", password: "${B1_SOUTH_PASSWORD}" }
