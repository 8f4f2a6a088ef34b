/** Simplified Chinese. These keys are also the list of every phrase that the console has. */
import { cluster } from "./zh/cluster";
import { common } from "./zh/common";
import { datasets } from "./zh/datasets";
import { environments } from "./zh/environments";
import { jobs } from "./zh/jobs";
import { labels } from "./zh/labels";
import { models } from "./zh/models";
import { people } from "./zh/people";
import { services } from "./zh/services";
import { usage } from "./zh/usage";
import { volumes } from "./zh/volumes";

export { translateSentence } from "./zh-server";

class Table<Known> {
  constructor(readonly all: Known) {}

  /** A phrase has one translation, so the compiler refuses one that two areas have. */
  and<More>(more: More & Partial<Record<keyof Known, never>>): Table<Known & More> {
    return new Table({ ...this.all, ...more });
  }
}

export const phrases = new Table(common)
  .and(cluster)
  .and(datasets)
  .and(environments)
  .and(jobs)
  .and(labels)
  .and(models)
  .and(people)
  .and(services)
  .and(usage)
  .and(volumes).all;
