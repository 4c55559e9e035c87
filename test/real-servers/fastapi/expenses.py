"""A small expenses API with the same pseudo-random rows on every run. API_TOKEN is its bearer token."""
import os
import random
from collections import defaultdict
from datetime import datetime, timedelta, timezone
from decimal import Decimal
from enum import Enum
from typing import Optional
from zoneinfo import ZoneInfo

from fastapi import Depends, FastAPI, HTTPException, Query
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from pydantic import BaseModel

COMPANY_TIME_ZONE = ZoneInfo("Europe/Berlin")


class Status(str, Enum):
    open = "open"
    reimbursed = "reimbursed"
    rejected = "rejected"


class Money(BaseModel):
    value: Decimal
    currency: str


class Vendor(BaseModel):
    id: int
    name: str
    archived: bool


class Expense(BaseModel):
    id: int
    vendor_id: int
    status: Status
    amount: Money
    booked_at: datetime
    tags: list[str]
    note: Optional[str]


class ExpensePage(BaseModel):
    items: list[Expense]
    total: int
    page: int
    size: int


class MonthlyTotal(BaseModel):
    month: str
    currency: str
    total: str
    expense_count: int


def create_expense(expense_id: int, generator: random.Random) -> Expense:
    # Within three hours of a month's end in UTC, where the month in Berlin can differ.
    month_end = datetime(2026, generator.randint(2, 4), 1, tzinfo=timezone.utc)
    return Expense(
        id=expense_id,
        vendor_id=generator.randint(1, len(VENDORS)),
        status=generator.choice(list(Status)),
        amount=Money(value=Decimal(generator.randint(1, 900_000)) / 100, currency=generator.choice(["EUR", "CHF"])),
        booked_at=month_end + timedelta(minutes=generator.randint(-180, 180)),
        tags=generator.sample(["travel", "office", "software"], generator.randint(0, 2)),
    )


VENDORS = [Vendor(id=number, name=f"Vendor {number}", archived=number % 5 == 0) for number in range(1, 131)]
EXPENSES = [create_expense(number, random.Random(number)) for number in range(1, 421)]


def verify_token(credentials: HTTPAuthorizationCredentials = Depends(HTTPBearer())) -> None:
    if credentials.credentials != os.environ["API_TOKEN"]:
        raise HTTPException(401, "Invalid token")


app = FastAPI(title="Expenses", dependencies=[Depends(verify_token)])


@app.get("/vendors")
def list_vendors(skip: int = 0, limit: int = 100, include_archived: bool = False) -> list[Vendor]:
    return [vendor for vendor in VENDORS if include_archived or not vendor.archived][skip : skip + limit]


@app.get("/expenses")
def list_expenses(
    status: Status = Status.open, page: int = Query(1, ge=1), size: int = Query(50, ge=1, le=100)
) -> ExpensePage:
    matches = [expense for expense in EXPENSES if expense.status == status]
    return ExpensePage(items=matches[(page - 1) * size : page * size], total=len(matches), page=page, size=size)


@app.get("/monthly-totals")
def list_monthly_totals(status: Optional[Status] = None, vendor_archived: Optional[bool] = None) -> list[MonthlyTotal]:
    """Expenses by month in the company's time zone, and by currency."""
    amounts_by_group = defaultdict(list)
    for expense in EXPENSES:
        if status in (None, expense.status) and vendor_archived in (None, VENDORS[expense.vendor_id - 1].archived):
            month = f"{expense.booked_at.astimezone(COMPANY_TIME_ZONE):%Y-%m}"
            amounts_by_group[month, expense.amount.currency].append(expense.amount.value)
    return [
        MonthlyTotal(month=month, currency=currency, total=f"{sum(amounts):.2f}", expense_count=len(amounts))
        for (month, currency), amounts in sorted(amounts_by_group.items())
    ]
