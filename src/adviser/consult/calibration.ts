// Caps the confidence that the model claims, unless its verdict is backed by evidence.
import { isAbsolute, posix, relative } from 'node:path';
import type { LinesRead } from '../advise.ts';
import type { ConfidenceCap, ConsultVerdict } from './decision.ts';
import { toPlainWords } from './phrases.ts';

/** Just under the confidence at which a recommendation is adopted. */
const CAPPED_CONFIDENCE = 0.89;

/** Words that could appear in the falsifier of any advice, and so say nothing specific. */
const GENERIC_WORDS = new Set(
  `a an the if it its is are was were be been being i we you they me my our your their this that these those there to of
  in on for with from by at as or and but not no any some something anything someone anyone nothing none would could
  should will may might can cannot t s do does did has have had than then so out up about other otherwise else more less
  new further additional later future ever turn turns turned prove proves proved proven show shows showed shown suggest
  suggests suggesting find finds found see seen emerge emerges emerged come comes came light happen happens go goes going
  forward change changes changed changing wrong incorrect mistaken false bad badly better worse best well good different
  differently unexpected unexpectedly unforeseen expected evidence information data facts circumstances situation
  requirement requirements assumption assumptions thing things problem problems issue issues approach option advice
  recommendation decision choice contrary contradict contradicts contradicting overturn overturns observation work works
  practice team people user users prefer prefers decide decides disagree disagrees think thinks feel feels seem seems
  really significant significantly reason reasons case time arise arises occur occurs unknown applicable tbd obvious
  know what which when become becomes available needs need point somehow hold holds true correct invalid`.split(/\s+/),
);
const NO_FALSIFIER = /^(?:none|nothing|n a|not applicable|unknown|tbd|no falsifier|i (?:cannot|can t|do not|don t))\b/;
/** A figure, a name from code, or something that is run or measured. */
const OBSERVABLE_DETAIL =
  /\d|`|\w[./_]\w|[a-z][A-Z]|\w\(|\b(?:tests?|benchmark|profile|grep|build|callers?|calls?|imports?|logs?|throws?|returns?|fails?|errors?)\b/;

/** Whether the falsifier (what would prove the advice wrong) names something that can be observed. */
export function isConcrete(falsifier: string): boolean {
  const words = toPlainWords(falsifier);
  const specific = new Set(words.split(' ').filter((word) => word && !GENERIC_WORDS.has(word)));
  return !NO_FALSIFIER.test(words) && specific.size >= (OBSERVABLE_DETAIL.test(falsifier) ? 2 : 4);
}

/** `file:12` or `file:12-20`, perhaps with a column or a remark after it. */
const CITATION = /^`?(.+?)(?::L?|#L)(\d+)(?:\s?[-–]\s?L?(\d+))?(?![\w-])/;

export function wasRead(citation: string, read: LinesRead, root: string): boolean {
  const [, path, from, to = from] = CITATION.exec(citation.trim()) ?? [];
  if (!path || Number(to) < Number(from)) return false;
  const file = posix.normalize((isAbsolute(path) ? relative(root, path) : path).replaceAll('\\', '/'));
  for (let line = Number(from); line <= Number(to); line++) if (!read.has(file, line)) return false;
  return true;
}

/** What a verdict rests on. */
export type Grounds = Pick<ConsultVerdict, 'falsifier' | 'evidence' | 'unverified'>;

/** Returns the ways in which the grounds fall short, and the citations of lines that the model never read. */
export function checkGrounds(verdict: Grounds, read: LinesRead, root: string) {
  const unread = verdict.evidence.filter((citation) => !wasRead(citation, read, root));
  const caps: ConfidenceCap[] = [];
  if (!isConcrete(verdict.falsifier)) caps.push('vague-falsifier');
  if (unread.length === verdict.evidence.length) caps.push('no-evidence-read');
  if (verdict.unverified.some(({ decisive }) => decisive)) caps.push('decisive-claim-unverified');
  return { caps, unread };
}

export function calibrate(verdict: ConsultVerdict, read: LinesRead, root: string) {
  const { caps, unread } = checkGrounds(verdict, read, root);
  const claimedConfidence = verdict.confidence;
  const confidence = caps.length > 0 ? Math.min(claimedConfidence, CAPPED_CONFIDENCE) : claimedConfidence;
  return { claimedConfidence, confidence, caps, unread };
}
