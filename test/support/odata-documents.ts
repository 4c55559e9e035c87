/** Sample `$metadata` documents for OData 2, 3 and 4. */

/** Modeled on SAP Gateway: two schemas, an alias, associations and `sap:` attributes. */
export const V2_METADATA = `<?xml version="1.0" encoding="utf-8"?>
<edmx:Edmx Version="1.0" xmlns:edmx="http://schemas.microsoft.com/ado/2007/06/edmx"
  xmlns:m="http://schemas.microsoft.com/ado/2007/08/dataservices/metadata" xmlns:sap="http://www.sap.com/Protocols/SAPData">
<edmx:DataServices m:DataServiceVersion="2.0">
<Schema Namespace="Sales.Model" Alias="Self" xmlns="http://schemas.microsoft.com/ado/2008/09/edm">
  <EntityType Name="Order" sap:label="Sales &amp; returns">
    <Key><PropertyRef Name="Number"/></Key>
    <Property Name="Number" Type="Edm.String" MaxLength="10" sap:label="Order number"/>
    <Property Name="Net" Type="Edm.Decimal" Precision="22" Scale="2" sap:label="Net value" sap:quickinfo="In the order&#39;s currency"/>
    <Property Name="Day" Type="Edm.DateTime" sap:display-format="Date"/>
    <Property Name="Note" Type="Edm.String" sap:filterable="false" sap:sortable="false"/>
    <NavigationProperty Name="Items" Relationship="Self.OrderItems" FromRole="Head" ToRole="Item"/>
  </EntityType>
  <EntityType Name="Item">
    <Key><PropertyRef Name="Number"/><PropertyRef Name="Batch"/></Key>
    <Property Name="Number" Type="Edm.String"/><Property Name="Batch" Type="Edm.String"/>
  </EntityType>
  <EntityType Name="Posting">
    <Key><PropertyRef Name="Uuid"/><PropertyRef Name="At"/><PropertyRef Name="Rate"/><PropertyRef Name="Serial"/></Key>
    <Property Name="Uuid" Type="Edm.Guid" sap:sortable="false"/><Property Name="At" Type="Edm.DateTime"/>
    <Property Name="Rate" Type="Edm.Decimal"/><Property Name="Serial" Type="Edm.Int64"/>
  </EntityType>
  <EntityType Name="Total" sap:semantics="aggregate">
    <Key><PropertyRef Name="ID"/></Key>
    <Property Name="ID" Type="Edm.String" sap:sortable="false"/><Property Name="Sum" Type="Edm.Decimal"/>
    <Property Name="Year" Type="Edm.String" sap:required-in-filter="true"/>
  </EntityType>
  <Association Name="OrderItems">
    <End Type="Self.Order" Multiplicity="1" Role="Head"/><End Type="Self.Item" Multiplicity="*" Role="Item"/>
  </Association>
</Schema>
<Schema Namespace="Sales" xmlns="http://schemas.microsoft.com/ado/2008/09/edm">
  <EntityContainer Name="Entities" m:IsDefaultEntityContainer="true">
    <EntitySet Name="Orders" EntityType="Sales.Model.Order"/>
    <EntitySet Name="Items" EntityType="Sales.Model.Item" sap:addressable="false"/>
    <EntitySet Name="Postings" EntityType="Sales.Model.Posting"/>
    <EntitySet Name="Totals" EntityType="Sales.Model.Total" sap:pageable="false" sap:countable="false"/>
    <FunctionImport Name="Release" ReturnType="Sales.Model.Order" EntitySet="Orders" m:HttpMethod="GET"/>
  </EntityContainer>
</Schema></edmx:DataServices></edmx:Edmx>`;

/** Modeled on the SAP Business One Service Layer at /b1s/v1. */
export const V3_METADATA = `<edmx:Edmx Version="1.0" xmlns:edmx="e" xmlns:m="m">
<edmx:DataServices m:DataServiceVersion="3.0" m:MaxDataServiceVersion="4.0"><Schema Namespace="SAPB1">
  <EnumType Name="BoStatus"><Member Name="bost_Open"/><Member Name="bost_Close"/></EnumType>
  <ComplexType Name="DocumentLine"><Property Name="LineTotal" Type="Edm.Double"/></ComplexType>
  <EntityType Name="Document" OpenType="true">
    <Key><PropertyRef Name="DocEntry"/></Key>
    <Property Name="DocEntry" Type="Edm.Int32"/><Property Name="DocTotal" Type="Edm.Double"/>
    <Property Name="DocumentStatus" Type="SAPB1.BoStatus"/>
    <Property Name="DocumentLines" Type="Collection(SAPB1.DocumentLine)"/>
  </EntityType>
  <EntityType Name="SalesTaxAuthority">
    <Key><PropertyRef Name="Code"/><PropertyRef Name="Type"/></Key>
    <Property Name="Code" Type="Edm.String"/><Property Name="Type" Type="Edm.Int32"/>
  </EntityType>
  <EntityContainer Name="ServiceLayer">
    <EntitySet Name="Orders" EntityType="SAPB1.Document"/>
    <EntitySet Name="SalesTaxAuthorities" EntityType="SAPB1.SalesTaxAuthority"/>
    <FunctionImport Name="Cancel" IsBindable="true"><Parameter Name="Document" Type="SAPB1.Document"/></FunctionImport>
  </EntityContainer>
</Schema></edmx:DataServices></edmx:Edmx>`;

/** Wraps the XML fragments `declarations` and `containerMembers` in an OData 4 document. */
export function buildV4Metadata(declarations, containerMembers) {
  return `<edmx:Edmx Version="4.0" xmlns:edmx="e"><edmx:DataServices><Schema Namespace="com.example.Books" Alias="b">
${declarations}<EntityContainer Name="Service">${containerMembers}</EntityContainer></Schema></edmx:DataServices></edmx:Edmx>`;
}

/** Covers inheritance, containment, a singleton and vocabulary annotations. */
export const V4_METADATA = buildV4Metadata(
  `<TypeDefinition Name="Money" UnderlyingType="Edm.Decimal"/>
  <EnumType Name="Side"><Member Name="Debit"/><Member Name="Credit"/></EnumType>
  <ComplexType Name="Address"><Property Name="city" Type="Edm.String"/><Property Name="former" Type="b.Address"/></ComplexType>
  <EntityType Name="BaseEntity" Abstract="true"><Key><PropertyRef Name="id"/></Key><Property Name="id" Type="Edm.Guid"/></EntityType>
  <EntityType Name="Company" BaseType="b.BaseEntity">
    <Property Name="capital" Type="b.Money"><Annotation Term="Core.Description"><String>Paid in</String></Annotation></Property>
    <Property Name="addresses" Type="Collection(b.Address)"/><Property Name="logo" Type="Edm.Stream"/>
    <NavigationProperty Name="invoices" Type="Collection(b.Invoice)" ContainsTarget="true"/>
    <NavigationProperty Name="accounts" Type="Collection(b.Account)"/>
  </EntityType>
  <EntityType Name="Invoice" BaseType="com.example.Books.BaseEntity"><Property Name="total" Type="b.Money"/></EntityType>
  <EntityType Name="Account"><Key><PropertyRef Name="side"/></Key><Property Name="side" Type="b.Side"/></EntityType>
  <EntityType Name="Profile"><Property Name="value" Type="Collection(Edm.String)"/></EntityType>
  <Action Name="post" IsBound="true"><Parameter Name="it" Type="b.Invoice"/></Action>
  <Annotations Target="b.Company/addresses"><Annotation Term="Common.Label" String="Offices"/></Annotations>
  <Annotations Target="b.Service/Accounts">
    <Annotation Term="Capabilities.SortRestrictions"><Record><PropertyValue Property="Sortable" Bool="false"/></Record></Annotation>
    <Annotation Term="Capabilities.CountRestrictions"><Record><PropertyValue Property="Countable"><Bool>false</Bool></PropertyValue></Record></Annotation>
  </Annotations>`,
  `<EntitySet Name="Companies" EntityType="b.Company"/><EntitySet Name="Accounts" EntityType="b.Account"/>
  <EntitySet Name="Inbox" EntityType="b.Account">
    <Annotation Term="Capabilities.ReadRestrictions"><Record><PropertyValue Property="Readable" Bool="false"/></Record></Annotation>
  </EntitySet>
  <Singleton Name="Profile" Type="b.Profile"/>
  <FunctionImport Name="turnover" Function="b.turnover"/><ActionImport Name="closeYear" Action="b.closeYear"/>`,
);
