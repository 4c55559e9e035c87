"""Prints as JSON what openpyxl reads from the workbook at argv[1], and the sum of its column B."""
import json
import sys
from decimal import Decimal

import openpyxl

result_sheet, query_sheet = openpyxl.load_workbook(sys.argv[1]).worksheets
report = {
    "frozenAt": result_sheet.freeze_panes,
    "widths": [dimension.width for dimension in result_sheet.column_dimensions.values()],
    "rowCount": result_sheet.max_row - 1,
    "total": f"{sum(Decimal(str(cell.value)) for cell in result_sheet['B'][1:]):.4f}",
    "firstRow": [[cell.data_type, cell.value] for cell in result_sheet[2]],
    "queryRows": list(query_sheet.values),
}
print(json.dumps(report, default=str))
