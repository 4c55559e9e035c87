// Generated from public/mcp/openapi.json by `npm run sync`. Do not edit.

export interface paths {
    "/invoices": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * List sales invoices
         * @description With their lines and payments. Drafts and corrections (negative) are included, and currencies differ. Suppliers' invoices are attachments.
         */
        get: operations["listInvoices"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/invoices/{id}": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * Get one sales invoice
         * @description With its lines, payments and corrections.
         */
        get: operations["getInvoice"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/transactions": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * List bank transactions
         * @description Over all accounts. Money in is positive and money out negative. Transfers between own accounts appear twice, once on each account.
         */
        get: operations["listTransactions"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/bank-accounts": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * List the company's bank accounts
         * @description A balance is the opening balance plus the account's transactions.
         */
        get: operations["listBankAccounts"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/bank-accounts/{id}": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * Get one bank account
         * @description With its currency and opening balance.
         */
        get: operations["getBankAccount"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/counterparties": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * List counterparties
         * @description The clients, suppliers and institutions to which invoices, transactions and contracts refer by IRI.
         */
        get: operations["listCounterparties"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/counterparties/{id}": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * Get one counterparty
         * @description A client, supplier or institution, with its name and terms.
         */
        get: operations["getCounterparty"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/suppliers": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * List suppliers
         * @description Each with its default cost group, and the counterparty to which its transactions refer.
         */
        get: operations["listSuppliers"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/contracts": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * List contracts
         * @description Both those under which the company is paid (incoming) and those under which it pays (outgoing).
         */
        get: operations["listContracts"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/contracts/{id}": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * Get one contract
         * @description Its parties, term and recurring amount.
         */
        get: operations["getContract"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/contracts/{id}/payment-schedule-lines": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * List one contract's scheduled payments
         * @description Past and future. A line that has an invoice or a transaction is already counted there.
         */
        get: operations["listPaymentScheduleLines"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/attachments": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * List suppliers' documents
         * @description The invoices and credit notes filed with bank transactions.
         */
        get: operations["listAttachments"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/attachments/{id}": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * Get one supplier's document
         * @description Its amounts and file details, not the file itself.
         */
        get: operations["getAttachment"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/cost-groups": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * List cost groups
         * @description The kinds of cost into which transactions are sorted. Some costs have none.
         */
        get: operations["listCostGroups"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/tax-groups": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * List VAT rates
         * @description A rate of 0% and the exemption are different groups.
         */
        get: operations["listTaxGroups"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/projects": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * List projects
         * @description Invoices carry a project's revenue, and transactions its costs.
         */
        get: operations["listProjects"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/me": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** Say who holds the token */
        get: operations["getMe"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
}
export type webhooks = Record<string, never>;
export interface components {
    schemas: {
        /** @description A sales invoice, or a correction of one. Amounts are in whole units of `currency`, with two decimals. */
        Invoice: {
            /**
             * Format: iri-reference
             * @description This record's IRI.
             * @example /invoices/1
             */
            "@id": string;
            /** @description The kind of record. */
            "@type": string;
            /** @description The number at the end of the IRI. */
            id: number;
            /** @description The invoice number. Null on a draft. */
            name: string | null;
            /**
             * @description A correction holds only the difference from its parent, as negative amounts: add the two.
             * @enum {string}
             */
            type: "invoice" | "correction";
            /**
             * @description A draft is neither revenue nor a receivable.
             * @enum {string}
             */
            status: "draft" | "issued";
            /**
             * Format: iri-reference
             * @description The invoice that this one corrects.
             * @example /invoices/1
             */
            parent: string | null;
            /** @description The corrections of this invoice. */
            childrenInvoices: string[];
            /**
             * Format: iri-reference
             * @description Who is billed.
             * @example /counterparties/1
             */
            client: string;
            /** @description The client's tax number. */
            tin: string | null;
            /**
             * Format: iri-reference
             * @description The project that earned it, if any.
             * @example /projects/1
             */
            project: string | null;
            /**
             * Format: iri-reference
             * @description The contract whose schedule it bills. Such invoices recur, and are not duplicates.
             * @example /contracts/1
             */
            contract: string | null;
            /**
             * Format: iri-reference
             * @description The account to pay into.
             * @example /bank-accounts/1
             */
            bankAccount: string;
            /**
             * @description The currency of every amount on the invoice.
             * @enum {string}
             */
            currency: "PLN" | "EUR" | "USD";
            /** @description PLN for one unit of `currency` on the issue date, with four decimals. A correction keeps its parent's. */
            conversionRate: number;
            /** @description Without VAT: the sum over the lines. */
            amountNet: number;
            /** @description VAT: the sum over the lines. */
            amountTax: number;
            /** @description Gross: `amountNet` plus `amountTax`. */
            amount: number;
            /** @description The sum of `payments`, up to today. What is still owed is `amount` less this. */
            amountPaid: number;
            /**
             * Format: date
             * @description The day of issue. On a draft, the day it was prepared.
             */
            issueDate: string;
            /**
             * Format: date
             * @description The day of delivery.
             */
            saleDate: string;
            /**
             * Format: date
             * @description The last day to pay.
             */
            dueDate: string;
            /**
             * Format: date-time
             * @description When it was last issued, paid or corrected.
             */
            updatedAt: string;
            /** @description What was sold. Lines may differ in VAT rate. */
            lines: components["schemas"]["InvoiceLine"][];
            /** @description The parts of bank transactions that settle this invoice, oldest first. */
            payments: components["schemas"]["InvoicePayment"][];
        };
        /** @description One line of an invoice, in the invoice's currency. */
        InvoiceLine: {
            /** @description What was sold. */
            name: string;
            /** @description Units sold. Negative on a correction. */
            quantity: number;
            /** @description The price of one unit, without VAT. */
            unitPrice: number;
            /**
             * Format: iri-reference
             * @description The VAT rate, or the exemption.
             * @example /tax-groups/1
             */
            taxGroup: string;
            /** @description `quantity` times `unitPrice`. */
            amountNet: number;
            /** @description VAT, rounded half away from zero on each line. */
            amountTax: number;
            /** @description Gross: `amountNet` plus `amountTax`. */
            amount: number;
        };
        /** @description The part of a bank transaction that settles an invoice. */
        InvoicePayment: {
            /**
             * Format: iri-reference
             * @description The bank transaction. It may settle other invoices too.
             * @example /transactions/1
             */
            transaction: string;
            /**
             * Format: date
             * @description The local day on which the bank booked it.
             */
            date: string;
            /** @description In the invoice's currency. Negative where a correction was refunded or set off. */
            amount: number;
        };
        /** @description One line of a bank statement. Amounts are in whole units of `currency`, with two decimals. */
        Transaction: {
            /**
             * Format: iri-reference
             * @description This record's IRI.
             * @example /transactions/1
             */
            "@id": string;
            /** @description The kind of record. */
            "@type": string;
            /** @description The number at the end of the IRI. */
            id: number;
            /**
             * @description A transfer moves money between our own accounts, appears on both, and is neither income nor spend. A supplierRefund lessens spend.
             * @enum {string}
             */
            type: "receipt" | "clientRefund" | "purchase" | "supplierRefund" | "payroll" | "tax" | "bankFee" | "transfer";
            /**
             * Format: iri-reference
             * @description Our account.
             * @example /bank-accounts/1
             */
            bankAccount: string;
            /**
             * Format: date-time
             * @description When the bank booked it, in Warsaw time with its offset. The day as written is the accounting day.
             */
            bookedAt: string;
            /** @description The payment's reference text. */
            title: string;
            /**
             * Format: iri-reference
             * @description Who paid or was paid. Null on a transfer, and where the payer is unknown.
             * @example /counterparties/1
             */
            counterparty: string | null;
            /**
             * @description The account's currency.
             * @enum {string}
             */
            currency: "PLN" | "EUR" | "USD";
            /** @description PLN for one unit of `currency` on that day, with four decimals. */
            conversionRate: number;
            /** @description Gross. Positive is money in, negative is money out. */
            amount: number;
            /** @description `amount` without VAT, with the same sign. Set on costs (purchase, supplierRefund, payroll, bankFee), else null. */
            amountNet: number | null;
            /** @description The account's balance after this transaction, opening balance included. */
            balanceAfter: number;
            /**
             * Format: iri-reference
             * @description The kind of cost. Null on a cost that nobody has categorised, and on all that is not a cost.
             * @example /cost-groups/1
             */
            costGroup: string | null;
            /**
             * Format: iri-reference
             * @description The project that bears the cost, if any.
             * @example /projects/1
             */
            project: string | null;
            /**
             * Format: iri-reference
             * @description The outgoing contract whose schedule it pays. Such payments recur, and are not duplicates.
             * @example /contracts/1
             */
            contract: string | null;
            /**
             * Format: iri-reference
             * @description The other side of a transfer.
             * @example /transactions/1
             */
            pairedTransaction: string | null;
            /** @description The sales invoices that it settles, adding up to `amount`. A receipt with none is unmatched. */
            allocations: components["schemas"]["Allocation"][];
            /** @description The supplier's documents for it. */
            attachments: string[];
        };
        /** @description The part of a transaction that settles one sales invoice. */
        Allocation: {
            /**
             * Format: iri-reference
             * @description The invoice or correction.
             * @example /invoices/1
             */
            invoice: string;
            /** @description In the transaction's currency, which is also the invoice's. Negative for a correction. */
            amount: number;
        };
        /** @description One of the company's own accounts. Its balance is `openingBalance` plus the amounts of its transactions. */
        BankAccount: {
            /**
             * Format: iri-reference
             * @description This record's IRI.
             * @example /bank-accounts/1
             */
            "@id": string;
            /** @description The kind of record. */
            "@type": string;
            /** @description The number at the end of the IRI. */
            id: number;
            /** @description What the account is for. */
            name: string;
            /** @description The account number. */
            iban: string;
            /**
             * @description The currency of the account and of all its transactions.
             * @enum {string}
             */
            currency: "PLN" | "EUR" | "USD";
            /** @description The balance before the first transaction, in whole units of `currency`. */
            openingBalance: number;
            /**
             * Format: date
             * @description The day at whose start `openingBalance` held.
             */
            openingDate: string;
        };
        /** @description Someone who pays the company or is paid by it. */
        Counterparty: {
            /**
             * Format: iri-reference
             * @description This record's IRI.
             * @example /counterparties/1
             */
            "@id": string;
            /** @description The kind of record. */
            "@type": string;
            /** @description The number at the end of the IRI. */
            id: number;
            /** @description The legal name. */
            name: string;
            /**
             * @description An institution is the bank, the tax office or the payroll.
             * @enum {string}
             */
            type: "client" | "supplier" | "institution";
            /** @description The tax number. */
            tin: string | null;
            /** @description The ISO 3166 code of its country. */
            country: string;
            /** @description Where it is registered. */
            city: string;
            /** @description Days from an invoice's issue to its due date. */
            paymentTermDays: number;
            /** @description Whether each payment to it needs a document. */
            requireAttachment: boolean;
            /** @description Whether it pays or is paid on a schedule, so that equal amounts recur. */
            cyclic: boolean;
            /** @description Whether payments to it are left out of costs, as VAT is. */
            budgetNeutral: boolean;
        };
        /** @description A counterparty from which the company buys. */
        Supplier: {
            /**
             * Format: iri-reference
             * @description This record's IRI.
             * @example /suppliers/1
             */
            "@id": string;
            /** @description The kind of record. */
            "@type": string;
            /** @description The number at the end of the IRI. */
            id: number;
            /** @description The legal name. */
            name: string;
            /**
             * Format: iri-reference
             * @description The record to which transactions refer. Its id differs from the supplier's.
             * @example /counterparties/1
             */
            counterparty: string;
            /** @description The tax number. */
            tin: string | null;
            /**
             * @description The currency in which it bills.
             * @enum {string}
             */
            currency: "PLN" | "EUR" | "USD";
            /**
             * Format: iri-reference
             * @description The default cost group of its payments. A transaction's own `costGroup` is what counts.
             * @example /cost-groups/1
             */
            costGroup: string;
        };
        /** @description An agreement with a schedule of payments. */
        Contract: {
            /**
             * Format: iri-reference
             * @description This record's IRI.
             * @example /contracts/1
             */
            "@id": string;
            /** @description The kind of record. */
            "@type": string;
            /** @description The number at the end of the IRI. */
            id: number;
            /** @description What was agreed. */
            name: string;
            /**
             * Format: iri-reference
             * @description The other party.
             * @example /counterparties/1
             */
            counterparty: string;
            /**
             * @description incoming: the counterparty pays us. outgoing: we pay.
             * @enum {string}
             */
            direction: "incoming" | "outgoing";
            /**
             * @description Ended once `dateTo` has passed.
             * @enum {string}
             */
            status: "active" | "ended";
            /**
             * @description How often a payment falls due.
             * @enum {string}
             */
            frequency: "monthly" | "quarterly";
            /**
             * Format: iri-reference
             * @description The project that it belongs to, if any.
             * @example /projects/1
             */
            project: string | null;
            /**
             * @description The currency of its payments.
             * @enum {string}
             */
            currency: "PLN" | "EUR" | "USD";
            /** @description One payment, gross, in whole units of `currency`. Always positive: see `direction`. */
            amount: number;
            /**
             * Format: date
             * @description Its first day.
             */
            dateFrom: string;
            /**
             * Format: date
             * @description Its last day.
             */
            dateTo: string;
        };
        /** @description One payment that a contract calls for, past or future. */
        PaymentScheduleLine: {
            /**
             * Format: iri-reference
             * @description This record's IRI.
             * @example /payment-schedule-lines/1
             */
            "@id": string;
            /** @description The kind of record. */
            "@type": string;
            /** @description The number at the end of the IRI. */
            id: number;
            /**
             * Format: iri-reference
             * @description The contract.
             * @example /contracts/1
             */
            contract: string;
            /**
             * @description incoming: the counterparty pays us. outgoing: we pay.
             * @enum {string}
             */
            direction: "incoming" | "outgoing";
            /**
             * Format: date
             * @description The day on which it falls due.
             */
            dueDate: string;
            /**
             * @description The currency of `amount`.
             * @enum {string}
             */
            currency: "PLN" | "EUR" | "USD";
            /** @description Gross, in whole units of `currency`. Always positive: see `direction`. */
            amount: number;
            /**
             * Format: iri-reference
             * @description The invoice that bills an incoming line. Once it is set, count the invoice and not the line.
             * @example /invoices/1
             */
            invoice: string | null;
            /**
             * Format: iri-reference
             * @description The transaction that paid an outgoing line. Null while it is unpaid.
             * @example /transactions/1
             */
            transaction: string | null;
        };
        /** @description A supplier's document, filed with the bank transaction that paid it. Amounts are in whole units of `currency`. */
        Attachment: {
            /**
             * Format: iri-reference
             * @description This record's IRI.
             * @example /attachments/1
             */
            "@id": string;
            /** @description The kind of record. */
            "@type": string;
            /** @description The number at the end of the IRI. */
            id: number;
            /**
             * @description An invoice has positive amounts, and a credit note negative ones.
             * @enum {string}
             */
            type: "invoice" | "creditNote";
            /** @description The supplier's own number for it. The same number twice from one supplier was paid twice. */
            number: string;
            /**
             * Format: iri-reference
             * @description The supplier.
             * @example /counterparties/1
             */
            counterparty: string;
            /**
             * Format: iri-reference
             * @description The payment or refund.
             * @example /transactions/1
             */
            transaction: string;
            /**
             * Format: date
             * @description The day on which the supplier issued it.
             */
            issueDate: string;
            /**
             * @description The currency of its amounts.
             * @enum {string}
             */
            currency: "PLN" | "EUR" | "USD";
            /**
             * Format: iri-reference
             * @description The VAT rate, or the exemption.
             * @example /tax-groups/1
             */
            taxGroup: string;
            /** @description Without VAT. */
            amountNet: number;
            /** @description VAT. */
            amountTax: number;
            /** @description Gross: `amountNet` plus `amountTax`. */
            amount: number;
            /** @description The name of the scanned file. */
            fileName: string;
            /** @description The file's media type. */
            mimeType: string;
            /** @description The file's size in bytes. */
            size: number;
        };
        /** @description A kind of cost. */
        CostGroup: {
            /**
             * Format: iri-reference
             * @description This record's IRI.
             * @example /cost-groups/1
             */
            "@id": string;
            /** @description The kind of record. */
            "@type": string;
            /** @description The number at the end of the IRI. */
            id: number;
            /** @description What it covers. */
            name: string;
            /** @description Its account in the ledger. */
            code: string;
        };
        /** @description A VAT rate, or the exemption from VAT. */
        TaxGroup: {
            /**
             * Format: iri-reference
             * @description This record's IRI.
             * @example /tax-groups/1
             */
            "@id": string;
            /** @description The kind of record. */
            "@type": string;
            /** @description The number at the end of the IRI. */
            id: number;
            /** @description As printed on an invoice. */
            name: string;
            /** @description Per cent: 23 is 23%. Null when exempt, which is not the same as 0. */
            rate: number | null;
            /** @description Whether the sale is exempt from VAT. */
            exempt: boolean;
        };
        /** @description Work for one client. Invoices carry its revenue, and transactions its costs. */
        Project: {
            /**
             * Format: iri-reference
             * @description This record's IRI.
             * @example /projects/1
             */
            "@id": string;
            /** @description The kind of record. */
            "@type": string;
            /** @description The number at the end of the IRI. */
            id: number;
            /** @description What the work is. */
            name: string;
            /**
             * Format: iri-reference
             * @description Who ordered it.
             * @example /counterparties/1
             */
            client: string;
            /**
             * @description The currency of `priceNet` and of its invoices. Its costs may be in another.
             * @enum {string}
             */
            currency: "PLN" | "EUR" | "USD";
            /**
             * Format: decimal
             * @description The agreed price without VAT, in whole units of `currency`, as a decimal string. Not what has been invoiced.
             */
            priceNet: string;
            /**
             * Format: iri-reference
             * @description The default VAT rate of its invoices.
             * @example /tax-groups/1
             */
            taxGroup: string;
            /**
             * Format: date
             * @description Its first day.
             */
            dateFrom: string;
            /**
             * Format: date
             * @description Its last day. Null while it is open-ended.
             */
            dateTo: string | null;
        };
        /** @description The holder of the token. */
        User: {
            /**
             * Format: iri-reference
             * @description This record's IRI.
             * @example /me
             */
            "@id": string;
            /** @description The kind of record. */
            "@type": string;
            /** @description The user's stable name. */
            id: string;
            /** @description The company whose books the user reads. */
            organization: string;
            /** @description Such as controller or clerk. */
            roles: string[];
        };
        /** @description Links between the pages of a list. Absent when an unfiltered list has one page. */
        View: {
            /**
             * Format: iri-reference
             * @description This page.
             */
            "@id": string;
            /** @description The kind of view. */
            "@type": string;
            /**
             * Format: iri-reference
             * @description The first page.
             */
            "hydra:first"?: string;
            /**
             * Format: iri-reference
             * @description The last page.
             */
            "hydra:last"?: string;
            /**
             * Format: iri-reference
             * @description The page before, if any.
             */
            "hydra:previous"?: string;
            /**
             * Format: iri-reference
             * @description The page after, if any.
             */
            "hydra:next"?: string;
        };
        /** @description A failure, as in RFC 9457. */
        Problem: {
            /** @description Names the kind of failure. */
            type: string;
            /** @description The status in words. */
            title: string;
            /** @description The HTTP status. */
            status: number;
            /** @description What went wrong. */
            detail: string;
        };
    };
    responses: {
        /** @description A bad request (400), a missing or unknown token (401), or no such record (404). */
        Problem: {
            headers: {
                [name: string]: unknown;
            };
            content: {
                "application/problem+json": components["schemas"]["Problem"];
            };
        };
    };
    parameters: {
        /** @description The page number. */
        page: number;
        /** @description Rows on a page. */
        itemsPerPage: number;
    };
    requestBodies: never;
    headers: never;
    pathItems: never;
}
export type Invoice = components['schemas']['Invoice'];
export type InvoiceLine = components['schemas']['InvoiceLine'];
export type InvoicePayment = components['schemas']['InvoicePayment'];
export type Transaction = components['schemas']['Transaction'];
export type Allocation = components['schemas']['Allocation'];
export type BankAccount = components['schemas']['BankAccount'];
export type Counterparty = components['schemas']['Counterparty'];
export type Supplier = components['schemas']['Supplier'];
export type Contract = components['schemas']['Contract'];
export type PaymentScheduleLine = components['schemas']['PaymentScheduleLine'];
export type Attachment = components['schemas']['Attachment'];
export type CostGroup = components['schemas']['CostGroup'];
export type TaxGroup = components['schemas']['TaxGroup'];
export type Project = components['schemas']['Project'];
export type User = components['schemas']['User'];
export type View = components['schemas']['View'];
export type Problem = components['schemas']['Problem'];
export type ResponseProblem = components['responses']['Problem'];
export type ParameterPage = components['parameters']['page'];
export type ParameterItemsPerPage = components['parameters']['itemsPerPage'];
export type $defs = Record<string, never>;
export interface operations {
    listInvoices: {
        parameters: {
            query?: {
                /** @description The page number. */
                page?: components["parameters"]["page"];
                /** @description Rows on a page. */
                itemsPerPage?: components["parameters"]["itemsPerPage"];
                /** @description Exact match with any of these. */
                "id[]"?: number[];
                /** @description Exact match. */
                status?: "draft" | "issued";
                /** @description Exact match. */
                type?: "invoice" | "correction";
                /** @description Exact match. Id or IRI. */
                client?: string;
                /** @description Exact match. Id or IRI. */
                project?: string;
                /** @description Exact match. Id or IRI. */
                contract?: string;
                /** @description Exact match. */
                currency?: "PLN" | "EUR" | "USD";
                /** @description Partial match, in any case. */
                name?: string;
                /** @description Exact bound: on or after this day. */
                "issueDate[after]"?: string;
                /** @description Exact bound: on or before this day. */
                "issueDate[before]"?: string;
                /** @description Exact bound: after this day. */
                "issueDate[strictly_after]"?: string;
                /** @description Exact bound: before this day. */
                "issueDate[strictly_before]"?: string;
                /** @description Exact bound: changed at or after this time. */
                "updatedAt[after]"?: string;
                /** @description Exact bound: on or after this day. */
                "dueDate[after]"?: string;
                /** @description Exact bound: on or before this day. */
                "dueDate[before]"?: string;
                /** @description Exact bound: after this day. */
                "dueDate[strictly_after]"?: string;
                /** @description Exact bound: before this day. */
                "dueDate[strictly_before]"?: string;
                /** @description Exact bound: at least this, in the row's own currency. */
                "amount[gte]"?: number;
                /** @description Exact bound: at most this, in the row's own currency. */
                "amount[lte]"?: number;
                /** @description Exact bound: more than this, in the row's own currency. */
                "amount[gt]"?: number;
                /** @description Exact bound: less than this, in the row's own currency. */
                "amount[lt]"?: number;
                /** @description Exact: true keeps rows where it is set, false those where it is null. */
                "exists[parent]"?: boolean;
                /** @description Exact: true keeps rows where it is set, false those where it is null. */
                "exists[project]"?: boolean;
                /** @description Exact: true keeps rows that have any, false those with none. */
                "exists[payments]"?: boolean;
                /** @description Sorts by id. */
                "order[id]"?: "asc" | "desc";
                /** @description Sorts by issueDate. */
                "order[issueDate]"?: "asc" | "desc";
                /** @description Sorts by dueDate. */
                "order[dueDate]"?: "asc" | "desc";
                /** @description Sorts by amount. */
                "order[amount]"?: "asc" | "desc";
            };
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description One page of the list. */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/ld+json": {
                        "@context"?: string;
                        "@id"?: string;
                        "@type"?: string;
                        /** @description Matching rows, over all pages. */
                        "hydra:totalItems": number;
                        "hydra:member": components["schemas"]["Invoice"][];
                        "hydra:view"?: components["schemas"]["View"];
                    };
                };
            };
            default: components["responses"]["Problem"];
        };
    };
    getInvoice: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                /** @description The invoice's id, or its IRI. */
                id: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description The invoice. */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/ld+json": components["schemas"]["Invoice"];
                };
            };
            default: components["responses"]["Problem"];
        };
    };
    listTransactions: {
        parameters: {
            query?: {
                /** @description The page number. */
                page?: components["parameters"]["page"];
                /** @description Rows on a page. */
                itemsPerPage?: components["parameters"]["itemsPerPage"];
                /** @description Exact match with any of these. */
                "id[]"?: number[];
                /** @description Exact match with any of these. */
                "type[]"?: ("receipt" | "clientRefund" | "purchase" | "supplierRefund" | "payroll" | "tax" | "bankFee" | "transfer")[];
                /** @description Exact match. Id or IRI. */
                bankAccount?: string;
                /** @description Exact match. Id or IRI. */
                counterparty?: string;
                /** @description Exact match. Id or IRI. */
                costGroup?: string;
                /** @description Exact match. Id or IRI. */
                project?: string;
                /** @description Exact match. */
                currency?: "PLN" | "EUR" | "USD";
                /** @description Partial match, in any case. */
                title?: string;
                /** @description Exact bound: at or after this time. A day alone means its first moment in Warsaw. */
                "bookedAt[after]"?: string | unknown | unknown;
                /** @description Exact bound: at or before this time. A day alone means its first moment in Warsaw. */
                "bookedAt[before]"?: string | unknown | unknown;
                /** @description Exact bound: after this time. A day alone means its first moment in Warsaw. */
                "bookedAt[strictly_after]"?: string | unknown | unknown;
                /** @description Exact bound: before this time. A day alone means its first moment in Warsaw. */
                "bookedAt[strictly_before]"?: string | unknown | unknown;
                /** @description Exact bound: at least this, in the row's own currency. */
                "amount[gte]"?: number;
                /** @description Exact bound: at most this, in the row's own currency. */
                "amount[lte]"?: number;
                /** @description Exact bound: more than this, in the row's own currency. */
                "amount[gt]"?: number;
                /** @description Exact bound: less than this, in the row's own currency. */
                "amount[lt]"?: number;
                /** @description Exact: true keeps rows where it is set, false those where it is null. */
                "exists[counterparty]"?: boolean;
                /** @description Exact: true keeps rows where it is set, false those where it is null. */
                "exists[costGroup]"?: boolean;
                /** @description Exact: true keeps rows that have any, false those with none. */
                "exists[allocations]"?: boolean;
                /** @description Exact: true keeps rows that have any, false those with none. */
                "exists[attachments]"?: boolean;
                /** @description Sorts by id. */
                "order[id]"?: "asc" | "desc";
                /** @description Sorts by bookedAt. */
                "order[bookedAt]"?: "asc" | "desc";
                /** @description Sorts by amount. */
                "order[amount]"?: "asc" | "desc";
            };
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description One page of the list. */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/ld+json": {
                        "@context"?: string;
                        "@id"?: string;
                        "@type"?: string;
                        /** @description Matching rows, over all pages. */
                        "hydra:totalItems": number;
                        "hydra:member": components["schemas"]["Transaction"][];
                        "hydra:view"?: components["schemas"]["View"];
                    };
                };
            };
            default: components["responses"]["Problem"];
        };
    };
    listBankAccounts: {
        parameters: {
            query?: {
                /** @description The page number. */
                page?: components["parameters"]["page"];
                /** @description Rows on a page. */
                itemsPerPage?: components["parameters"]["itemsPerPage"];
                /** @description Exact match. */
                currency?: "PLN" | "EUR" | "USD";
                /** @description Sorts by id. */
                "order[id]"?: "asc" | "desc";
                /** @description Sorts by name. */
                "order[name]"?: "asc" | "desc";
            };
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description One page of the list. */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/ld+json": {
                        "@context"?: string;
                        "@id"?: string;
                        "@type"?: string;
                        /** @description Matching rows, over all pages. */
                        "hydra:totalItems": number;
                        "hydra:member": components["schemas"]["BankAccount"][];
                        "hydra:view"?: components["schemas"]["View"];
                    };
                };
            };
            default: components["responses"]["Problem"];
        };
    };
    getBankAccount: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                /** @description The account's id, or its IRI. */
                id: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description The account. */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/ld+json": components["schemas"]["BankAccount"];
                };
            };
            default: components["responses"]["Problem"];
        };
    };
    listCounterparties: {
        parameters: {
            query?: {
                /** @description The page number. */
                page?: components["parameters"]["page"];
                /** @description Rows on a page. */
                itemsPerPage?: components["parameters"]["itemsPerPage"];
                /** @description Exact match with any of these. */
                "id[]"?: number[];
                /** @description Exact match. */
                type?: "client" | "supplier" | "institution";
                /** @description Exact match. */
                tin?: string;
                /** @description Exact match. */
                country?: string;
                /** @description Exact match. */
                requireAttachment?: boolean;
                /** @description Exact match. */
                cyclic?: boolean;
                /** @description Partial match, in any case. */
                name?: string;
                /** @description Sorts by id. */
                "order[id]"?: "asc" | "desc";
                /** @description Sorts by name. */
                "order[name]"?: "asc" | "desc";
            };
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description One page of the list. */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/ld+json": {
                        "@context"?: string;
                        "@id"?: string;
                        "@type"?: string;
                        /** @description Matching rows, over all pages. */
                        "hydra:totalItems": number;
                        "hydra:member": components["schemas"]["Counterparty"][];
                        "hydra:view"?: components["schemas"]["View"];
                    };
                };
            };
            default: components["responses"]["Problem"];
        };
    };
    getCounterparty: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                /** @description The counterparty's id, or its IRI. */
                id: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description The counterparty. */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/ld+json": components["schemas"]["Counterparty"];
                };
            };
            default: components["responses"]["Problem"];
        };
    };
    listSuppliers: {
        parameters: {
            query?: {
                /** @description The page number. */
                page?: components["parameters"]["page"];
                /** @description Rows on a page. */
                itemsPerPage?: components["parameters"]["itemsPerPage"];
                /** @description Exact match. Id or IRI. */
                counterparty?: string;
                /** @description Exact match. Id or IRI. */
                costGroup?: string;
                /** @description Exact match. */
                currency?: "PLN" | "EUR" | "USD";
                /** @description Partial match, in any case. */
                name?: string;
                /** @description Sorts by id. */
                "order[id]"?: "asc" | "desc";
                /** @description Sorts by name. */
                "order[name]"?: "asc" | "desc";
            };
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description One page of the list. */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/ld+json": {
                        "@context"?: string;
                        "@id"?: string;
                        "@type"?: string;
                        /** @description Matching rows, over all pages. */
                        "hydra:totalItems": number;
                        "hydra:member": components["schemas"]["Supplier"][];
                        "hydra:view"?: components["schemas"]["View"];
                    };
                };
            };
            default: components["responses"]["Problem"];
        };
    };
    listContracts: {
        parameters: {
            query?: {
                /** @description The page number. */
                page?: components["parameters"]["page"];
                /** @description Rows on a page. */
                itemsPerPage?: components["parameters"]["itemsPerPage"];
                /** @description Exact match. */
                direction?: "incoming" | "outgoing";
                /** @description Exact match. */
                status?: "active" | "ended";
                /** @description Exact match. Id or IRI. */
                counterparty?: string;
                /** @description Exact match. */
                currency?: "PLN" | "EUR" | "USD";
                /** @description Partial match, in any case. */
                name?: string;
                /** @description Exact bound: on or after this day. */
                "dateTo[after]"?: string;
                /** @description Exact bound: on or before this day. */
                "dateTo[before]"?: string;
                /** @description Exact bound: after this day. */
                "dateTo[strictly_after]"?: string;
                /** @description Exact bound: before this day. */
                "dateTo[strictly_before]"?: string;
                /** @description Sorts by id. */
                "order[id]"?: "asc" | "desc";
                /** @description Sorts by dateTo. */
                "order[dateTo]"?: "asc" | "desc";
                /** @description Sorts by amount. */
                "order[amount]"?: "asc" | "desc";
            };
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description One page of the list. */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/ld+json": {
                        "@context"?: string;
                        "@id"?: string;
                        "@type"?: string;
                        /** @description Matching rows, over all pages. */
                        "hydra:totalItems": number;
                        "hydra:member": components["schemas"]["Contract"][];
                        "hydra:view"?: components["schemas"]["View"];
                    };
                };
            };
            default: components["responses"]["Problem"];
        };
    };
    getContract: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                /** @description The contract's id, or its IRI. */
                id: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description The contract. */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/ld+json": components["schemas"]["Contract"];
                };
            };
            default: components["responses"]["Problem"];
        };
    };
    listPaymentScheduleLines: {
        parameters: {
            query?: {
                /** @description The page number. */
                page?: components["parameters"]["page"];
                /** @description Rows on a page. */
                itemsPerPage?: components["parameters"]["itemsPerPage"];
                /** @description Exact bound: on or after this day. */
                "dueDate[after]"?: string;
                /** @description Exact bound: on or before this day. */
                "dueDate[before]"?: string;
                /** @description Exact bound: after this day. */
                "dueDate[strictly_after]"?: string;
                /** @description Exact bound: before this day. */
                "dueDate[strictly_before]"?: string;
                /** @description Exact: true keeps rows where it is set, false those where it is null. */
                "exists[invoice]"?: boolean;
                /** @description Exact: true keeps rows where it is set, false those where it is null. */
                "exists[transaction]"?: boolean;
                /** @description Sorts by id. */
                "order[id]"?: "asc" | "desc";
                /** @description Sorts by dueDate. */
                "order[dueDate]"?: "asc" | "desc";
            };
            header?: never;
            path: {
                /** @description The contract's id, or its IRI. */
                id: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description One page of the list. */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/ld+json": {
                        "@context"?: string;
                        "@id"?: string;
                        "@type"?: string;
                        /** @description Matching rows, over all pages. */
                        "hydra:totalItems": number;
                        "hydra:member": components["schemas"]["PaymentScheduleLine"][];
                        "hydra:view"?: components["schemas"]["View"];
                    };
                };
            };
            default: components["responses"]["Problem"];
        };
    };
    listAttachments: {
        parameters: {
            query?: {
                /** @description The page number. */
                page?: components["parameters"]["page"];
                /** @description Rows on a page. */
                itemsPerPage?: components["parameters"]["itemsPerPage"];
                /** @description Exact match with any of these. */
                "id[]"?: number[];
                /** @description Exact match. */
                type?: "invoice" | "creditNote";
                /** @description Exact match. */
                number?: string;
                /** @description Exact match. Id or IRI. */
                counterparty?: string;
                /** @description Exact match. Id or IRI. */
                transaction?: string;
                /** @description Exact match. */
                currency?: "PLN" | "EUR" | "USD";
                /** @description Exact bound: on or after this day. */
                "issueDate[after]"?: string;
                /** @description Exact bound: on or before this day. */
                "issueDate[before]"?: string;
                /** @description Exact bound: after this day. */
                "issueDate[strictly_after]"?: string;
                /** @description Exact bound: before this day. */
                "issueDate[strictly_before]"?: string;
                /** @description Exact bound: at least this, in the row's own currency. */
                "amount[gte]"?: number;
                /** @description Exact bound: at most this, in the row's own currency. */
                "amount[lte]"?: number;
                /** @description Exact bound: more than this, in the row's own currency. */
                "amount[gt]"?: number;
                /** @description Exact bound: less than this, in the row's own currency. */
                "amount[lt]"?: number;
                /** @description Sorts by id. */
                "order[id]"?: "asc" | "desc";
                /** @description Sorts by issueDate. */
                "order[issueDate]"?: "asc" | "desc";
                /** @description Sorts by amount. */
                "order[amount]"?: "asc" | "desc";
            };
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description One page of the list. */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/ld+json": {
                        "@context"?: string;
                        "@id"?: string;
                        "@type"?: string;
                        /** @description Matching rows, over all pages. */
                        "hydra:totalItems": number;
                        "hydra:member": components["schemas"]["Attachment"][];
                        "hydra:view"?: components["schemas"]["View"];
                    };
                };
            };
            default: components["responses"]["Problem"];
        };
    };
    getAttachment: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                /** @description The attachment's id, or its IRI. */
                id: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description The attachment. */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/ld+json": components["schemas"]["Attachment"];
                };
            };
            default: components["responses"]["Problem"];
        };
    };
    listCostGroups: {
        parameters: {
            query?: {
                /** @description The page number. */
                page?: components["parameters"]["page"];
                /** @description Rows on a page. */
                itemsPerPage?: components["parameters"]["itemsPerPage"];
                /** @description Exact match. */
                code?: string;
                /** @description Partial match, in any case. */
                name?: string;
                /** @description Sorts by id. */
                "order[id]"?: "asc" | "desc";
                /** @description Sorts by name. */
                "order[name]"?: "asc" | "desc";
            };
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description One page of the list. */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/ld+json": {
                        "@context"?: string;
                        "@id"?: string;
                        "@type"?: string;
                        /** @description Matching rows, over all pages. */
                        "hydra:totalItems": number;
                        "hydra:member": components["schemas"]["CostGroup"][];
                        "hydra:view"?: components["schemas"]["View"];
                    };
                };
            };
            default: components["responses"]["Problem"];
        };
    };
    listTaxGroups: {
        parameters: {
            query?: {
                /** @description The page number. */
                page?: components["parameters"]["page"];
                /** @description Rows on a page. */
                itemsPerPage?: components["parameters"]["itemsPerPage"];
                /** @description Exact match. */
                exempt?: boolean;
                /** @description Sorts by id. */
                "order[id]"?: "asc" | "desc";
                /** @description Sorts by rate. Null sorts as the largest. */
                "order[rate]"?: "asc" | "desc";
            };
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description One page of the list. */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/ld+json": {
                        "@context"?: string;
                        "@id"?: string;
                        "@type"?: string;
                        /** @description Matching rows, over all pages. */
                        "hydra:totalItems": number;
                        "hydra:member": components["schemas"]["TaxGroup"][];
                        "hydra:view"?: components["schemas"]["View"];
                    };
                };
            };
            default: components["responses"]["Problem"];
        };
    };
    listProjects: {
        parameters: {
            query?: {
                /** @description The page number. */
                page?: components["parameters"]["page"];
                /** @description Rows on a page. */
                itemsPerPage?: components["parameters"]["itemsPerPage"];
                /** @description Exact match. Id or IRI. */
                client?: string;
                /** @description Exact match. */
                currency?: "PLN" | "EUR" | "USD";
                /** @description Partial match, in any case. */
                name?: string;
                /** @description Exact bound: on or after this day. */
                "dateFrom[after]"?: string;
                /** @description Exact bound: on or before this day. */
                "dateFrom[before]"?: string;
                /** @description Exact bound: after this day. */
                "dateFrom[strictly_after]"?: string;
                /** @description Exact bound: before this day. */
                "dateFrom[strictly_before]"?: string;
                /** @description Exact bound: at least this, in the row's own currency. */
                "priceNet[gte]"?: number;
                /** @description Exact bound: at most this, in the row's own currency. */
                "priceNet[lte]"?: number;
                /** @description Exact bound: more than this, in the row's own currency. */
                "priceNet[gt]"?: number;
                /** @description Exact bound: less than this, in the row's own currency. */
                "priceNet[lt]"?: number;
                /** @description Exact: true keeps rows where it is set, false those where it is null. */
                "exists[dateTo]"?: boolean;
                /** @description Sorts by id. */
                "order[id]"?: "asc" | "desc";
                /** @description Sorts by name. */
                "order[name]"?: "asc" | "desc";
                /** @description Sorts by dateTo. Null sorts as the largest. */
                "order[dateTo]"?: "asc" | "desc";
                /** @description Sorts by priceNet. */
                "order[priceNet]"?: "asc" | "desc";
            };
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description One page of the list. */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/ld+json": {
                        "@context"?: string;
                        "@id"?: string;
                        "@type"?: string;
                        /** @description Matching rows, over all pages. */
                        "hydra:totalItems": number;
                        "hydra:member": components["schemas"]["Project"][];
                        "hydra:view"?: components["schemas"]["View"];
                    };
                };
            };
            default: components["responses"]["Problem"];
        };
    };
    getMe: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description The user. */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/ld+json": components["schemas"]["User"];
                };
            };
            default: components["responses"]["Problem"];
        };
    };
}
