// Why a request went where it did: the same words for a real request and for a prompt that is only tried.
import type { Overview } from '../overview.ts';
import { Fact } from './components.tsx';
import { lookUp } from './format.ts';

interface RoutingFacts {
  rule: string;
  reasons: string[];
  skill: string | null;
  contract?: boolean;
  stage?: string;
}

/** The classifier's reason or the judge's, which ends in the kind of work. */
const INTENT_REASON = / (?:suggests?|read it as) (\w+)$/;
/** These choose a tier whatever kind of work the message was read as. */
const INTENT_INDEPENDENT_RULES = ['default', 'spec-complete', 'pinned', 'escalation', 'side-request', 'tool-loop'];

/** A fallback's reason opens with a model's id, which takes no capital. */
function toSentence(reason: string): string {
  if (/^"| suggests? \w+$/.test(reason)) return `In the message, ${reason}`;
  return /^\w+ /.test(reason) ? reason.charAt(0).toUpperCase() + reason.slice(1) : reason;
}

/** For a reason that would otherwise pass for the cause of the tier. */
function describeEffect(reason: string, { rule, skill }: RoutingFacts, { skills }: Overview): string | undefined {
  const intent = INTENT_REASON.exec(reason)?.[1];
  const namesSkill = skill !== null && [` triggers ${skill}`, ` names ${skill}`].some((end) => reason.endsWith(end));
  if (!namesSkill && !(intent && INTENT_INDEPENDENT_RULES.includes(rule))) return undefined;
  const choseSkill = namesSkill || (skill !== null && lookUp(skills, skill)?.intent === intent);
  return choseSkill ? 'This chose the contract, not the tier.' : 'This did not choose the tier.';
}

function Contract({ routed: { skill, contract, stage }, overview }: { routed: RoutingFacts; overview: Overview }) {
  if (stage)
    return (
      <>
        The adviser's own instructions, for its stage <code>{stage}</code>.
      </>
    );
  if (!skill) {
    if (contract === undefined) return <>No skill applies.</>;
    return <>{contract ? 'No skill was a sure fit, so only the core rules of work apply.' : 'None applies.'}</>;
  }
  const known = lookUp(overview.skills, skill);
  return (
    <>
      <code>{skill}</code> {known?.description}
      {skill === 'recover' && " It replaces the turn's own skill while a check keeps failing."}
      {known && known.gates.length > 0 && <span class="aside">Done when: {known.gates.join(' · ')}</span>}
    </>
  );
}

export function RoutingReasons({ routed, overview }: { routed: RoutingFacts; overview: Overview }) {
  const { rule, reasons } = routed;
  return (
    <>
      <Fact name="Rule">
        <code>{rule}</code> {lookUp(overview.rules, rule) ?? "This rule is not in this server's rules file."}
      </Fact>
      {reasons.length > 0 && (
        <Fact name="Reasons">
          <ul class={reasons.length > 1 ? 'bullets' : undefined}>
            {reasons.map((reason) => {
              const effect = describeEffect(reason, routed, overview);
              return (
                <li key={reason}>
                  {toSentence(reason)}
                  {effect && <span class="aside">{effect}</span>}
                </li>
              );
            })}
          </ul>
        </Fact>
      )}
      <Fact name="Contract">
        <Contract routed={routed} overview={overview} />
      </Fact>
    </>
  );
}
