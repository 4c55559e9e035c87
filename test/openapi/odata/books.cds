@path: '/odata/v4/books'
@cds.query.limit.max: 70
service Books {
  @title: 'Customer'
  entity Customers {
    key name   : String(40) @title: 'Customer name';
        city   : String;
        orders : Association to many Orders on orders.customer = $self;
  }

  entity Orders {
    key ID       : UUID;
        number   : Integer;
        amount   : Decimal(15, 2);
        currency : String(3);
        day      : Date;
        customer : Association to Customers;
  }

  entity Rates {
    key currency : String(3);
    key day      : Date;
    key tier     : Int64;
        rate     : Decimal(10, 4);
  }

  entity Discounts {
    key percent : Decimal(5, 2);
    key since   : DateTime;
        label   : String;
  }

  @odata.singleton
  entity Company {
    key ID    : Integer;
        name  : String;
        lines : many String;
  }

  @insertonly
  entity Inbox {
    key ID : Integer;
  }

  function turnover() returns Decimal;
  action closeYear();
}
