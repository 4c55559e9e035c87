import { createCursorConvention, createOffsetConvention, createPageConvention, getTotalCount } from "./page-slices.ts";

const CASE_CONVERTERS = [
  (words) => words.replaceAll(" ", "_"),
  (words) => words.replace(/ (.)/g, (_, letter) => letter.toUpperCase()),
  (words) => words.replace(/(?:^| )(.)/g, (_, letter) => letter.toUpperCase()),
];

/** Each entry is `<query parameter>:<response field>`. */
const CURSOR_NAME_PAIRS =
  "cursor:next cursor,page token:next page token,continuation:continuation,marker:next marker,bookmark:bookmark,after:next,token:next token,scroll id:scroll id,start key:next key,from:next from,next:next,resume token:resume token,page key:next page key,continue from:continue from,cursor:continuation,position:next position".split(
    ",",
  );

/** Composes a convention from plausible names. `pickOption(options)` selects one element of an array. */
export function composeConvention(pickOption) {
  const convertCase = pickOption(CASE_CONVERTERS);
  const pickName = (commaSeparatedNames) => convertCase(pickOption(commaSeparatedNames.split(",")));
  const rowsField = pickName("items,data,results,records,rows,entries,elements,payload,ledger lines,documents,list");
  const totalField = pickName(
    "total,total count,total records,total rows,record count,row count,count,num results,total entries,matches,total hits,all count,number of records,overall count,result count,total size",
  );
  const sizeName = pickName(
    "limit,size,page size,per page,max results,count,take,top,rows,page length,batch size,max,results per page,page limit,max rows,first",
  );
  const hasMoreField = pickName(
    "has more,more,has next,has next page,more available,truncated,is truncated,more results,next page exists,has more items",
  );
  const isLastField = pickName("is last,last page,done,is last page,finished,end of list,no more,complete");
  const pageName = pickName("page,page number,page no,page num,page index,p,pg,current page,page nr");
  const offsetName = pickName(
    "offset,skip,start,from,start index,start row,first result,start at,skip count,row offset,position,from index",
  );
  const [cursorName, cursorField] = pickOption(CURSOR_NAME_PAIRS).split(":").map(convertCase);
  const wrapperField = pickOption(["", "", "meta", "paging", "pagination", "info", "summary"]);
  const hasTotal = pickOption([true, false]);
  const flagField = pickOption([undefined, hasMoreField, isLastField]);
  const style = pickOption(["page", "offset", "cursor"]);
  const firstIndex = style === "offset" && /skip|offset/i.test(offsetName) ? 0 : pickOption([0, 1]);
  const buildBody = ({ items, hasMore, nextCursor }, request) => {
    const metadata = {
      ...(hasTotal && { [totalField]: getTotalCount(request) }),
      ...(flagField && { [flagField]: flagField === hasMoreField ? hasMore : !hasMore }),
      ...(style === "cursor" && { [cursorField]: nextCursor }),
    };
    return { [rowsField]: items, ...(wrapperField ? { [wrapperField]: metadata } : metadata) };
  };
  if (style === "cursor") return createCursorConvention(cursorName, sizeName, buildBody);
  return style === "page"
    ? createPageConvention(pageName, sizeName, buildBody, firstIndex)
    : createOffsetConvention(offsetName, sizeName, buildBody, firstIndex);
}
