import MiniSearch from "minisearch";
import { splitWords, toSingular } from "../../core/text/words.ts";
import type { Endpoint } from "../../namespaces/endpoint.ts";

const STOP_WORD_PATTERN = /^(an?|the|of|for|all|my|our|to|in|by|and|me|show)$/;

/** Indexes `endpoints`, and returns a function that lists those that match a query, most relevant first. */
export function createEndpointSearch(endpoints: Endpoint[]): (query: string) => Endpoint[] {
  const index = new MiniSearch({
    fields: ["name", "summary", "description", "path"],
    tokenize: splitWords,
    processTerm: (term) => (STOP_WORD_PATTERN.test(term) ? null : toSingular(term)),
    searchOptions: {
      boost: { name: 3, summary: 2, description: 0.5 },
      prefix: (term) => term.length > 3,
      fuzzy: (term) => (term.length > 4 ? 0.2 : false),
    },
  });
  index.addAll(
    endpoints.map(({ name, description, operation: { summary, path } }, id) => ({
      id,
      name,
      summary,
      description,
      path,
    })),
  );
  return (query) =>
    index
      .search(query)
      .map(({ id, score, terms }) => ({
        endpoint: endpoints[id] as Endpoint,
        score: score * getSimplicityWeight(endpoints[id] as Endpoint, terms),
      }))
      .sort((left, right) => right.score - left.score)
      .map(({ endpoint }) => endpoint);
}

/**
 * Returns a score multiplier that favors an endpoint with fewer name words outside `matchedTerms`, and with fewer
 * required arguments. Such an endpoint is a better starting point.
 */
function getSimplicityWeight({ name, inputs }: Endpoint, matchedTerms: string[]): number {
  const unmatchedWords = splitWords(name).filter(
    (word) => word !== "list" && word !== "get" && !matchedTerms.includes(toSingular(word)),
  );
  return 1 / (1 + unmatchedWords.length / 2) / (1 + inputs.filter(({ required }) => required).length / 5);
}
