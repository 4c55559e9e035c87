from django.db import models

CURRENCIES = [(code, code) for code in ("EUR", "USD", "PLN")]


class Customer(models.Model):
    name = models.CharField(max_length=100)
    postcode = models.CharField(max_length=5)


class Invoice(models.Model):
    STATUSES = [(status, status) for status in ("draft", "issued", "void")]

    number = models.CharField(max_length=20)
    customer = models.ForeignKey(Customer, models.PROTECT)
    status = models.CharField(max_length=10, choices=STATUSES)
    currency = models.CharField(max_length=3, choices=CURRENCIES)
    issue_date = models.DateField()
    total = models.DecimalField(max_digits=12, decimal_places=2)
    is_public = models.BooleanField()

    @property
    def due_date(self):
        return self.issue_date.replace(day=28)


class InvoiceLine(models.Model):
    invoice = models.ForeignKey(Invoice, models.CASCADE, related_name="lines")
    product = models.CharField(max_length=20)
    quantity = models.IntegerField()
    amount = models.DecimalField(max_digits=12, decimal_places=2)


class Payment(models.Model):
    invoice = models.ForeignKey(Invoice, models.PROTECT, related_name="payments")
    currency = models.CharField(max_length=3, choices=CURRENCIES)
    amount = models.DecimalField(max_digits=12, decimal_places=2)
    received_at = models.DateTimeField()
